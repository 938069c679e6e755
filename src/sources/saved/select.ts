import { UserError } from '../../errors.ts';
import { fileLabel } from '../../files.ts';
import { parseSpelling, spells } from '../../objects/kinds.ts';
import { isStatefulSet, type Subject } from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import { count, shortList } from '../../text/phrases.ts';
import type { Tools } from '../../tools/tools.ts';
import type { Selected, Selection } from '../input.ts';
import { labelMatcher } from '../labelled.ts';
import { savedReader, type Reader } from '../reader.ts';
import type { Recording } from '../watch/recording.ts';
import { Inventory, type Saved } from './inventory.ts';
import { readSavedObjects } from './reading.ts';
import type { SavedObject } from './schema.ts';

/** An object that names no namespace gets the selection's. */
export async function selectSaved(
  paths: readonly string[],
  selection: Selection,
  tools: Tools,
): Promise<Selected & { readonly reader: Reader }> {
  const { namespace, name, onProgress } = selection;
  const inventory = new Inventory(tools);
  const onObject = (object: SavedObject, file: string): void => {
    object.metadata.namespace ??= namespace;
    inventory.add(object, file);
  };
  const recordings: Omit<Recording, 'objects'>[] = [];
  const onRecording = ({ objects, ...rest }: Recording, file: string): void => {
    for (const object of objects) onObject(object, file);
    recordings.push(rest);
  };
  const { errors, ...remarks } = await readSavedObjects(paths, {
    onObject,
    onRecording,
    onProgress,
    tools,
    selection: { namespace, kinds: selection.kinds },
  });
  const entries = inventory.list();
  if (entries.length === 0 && errors.length > 0) {
    throw new UserError(errors[0] + (errors.length > 1 ? ` No other file gave an object either.` : ''));
  }
  const notes = new Set([
    ...remarks.notes,
    ...recordings.flatMap((each) => each.notes),
    ...gapNotes(entries),
  ]);
  if (errors.length > 0)
    notes.add(`${count(errors.length, 'file')} could not be read, so this result is incomplete.`);

  const spellings = selection.kinds?.map(parseSpelling);
  const hasLabels = labelMatcher(selection.selector);
  const isSelected = (subject: Subject): boolean =>
    subject.namespace === (namespace ?? subject.namespace) &&
    (name === undefined ? !isOwnConfigMap(subject) : subject.name === name) &&
    (spellings?.some((spelling) => spells(spelling, subject.type)) ?? true) &&
    hasLabels(subject.labels);
  const complete = entries.map(({ subject }) => subject);
  const subjects = complete.filter(isSelected);

  const unattributed = subjects.filter(
    ({ hasManagedFields, annotations }) => !hasManagedFields && annotations.length > 0,
  );
  if (subjects.length === 0) notes.add('The input holds no objects to check.');
  if (unattributed.length > 0) {
    notes.add(
      `No managedFields on ${count(unattributed.length, 'annotated object')}, so writers are unknown. Save objects with "kubectl get -o yaml --show-managed-fields".`,
    );
  }

  return {
    origin: shortList(paths.map(fileLabel), 3),
    subjects,
    complete,
    conflicts: recordings.flatMap((each) => each.conflicts).filter(({ subject }) => isSelected(subject)),
    hasAuditLog: recordings.some(({ isAuditLog }) => isAuditLog),
    notes,
    errors,
    saved: true,
    reader: savedReader(entries.flatMap(({ object }) => object ?? [])),
  };
}

/** What the tool that saved the objects has left out, where that could make a result look better or worse than it is. */
function gapNotes(entries: readonly Saved[]): string[] {
  const notes: string[] = [];
  const masked = entries.flatMap(({ subject }) => subject.detail?.masked ?? []);
  if (masked.length > 0) {
    const manifests = masked.some(({ manifest }) => manifest)
      ? ' Where that hides a last-applied manifest, only the keys that its writer holds are seen as declared.'
      : '';
    notes.push(
      `Values are hashed or redacted on ${count(masked.length, 'object')}, and count as unknown.${manifests}`,
    );
  }
  const ownedBySet = ({ subject }: Saved): boolean =>
    subject.ownerReferences.some(({ kind }) => kind === 'StatefulSet');
  if (entries.some(ownedBySet) && !entries.some(({ subject }) => isStatefulSet(subject))) {
    notes.push(
      'The input holds objects that StatefulSets own, but no StatefulSet; "kubectl cluster-info dump" leaves them out. Save them with "kubectl get sts -A -o yaml --show-managed-fields".',
    );
  }
  return notes;
}
