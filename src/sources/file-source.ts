import { UserError } from '../errors.ts';
import { fileLabel } from '../files.ts';
import { parseSpelling, spells } from '../objects/kinds.ts';
import { groupOf } from '../objects/objects.ts';
import type { Policy } from '../policy/policy.ts';
import { isStatefulSet, type Subject } from '../objects/subject.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { count, shortList } from '../text/phrases.ts';
import { dependsOnApplications, FoundApplications } from './applications.ts';
import { GuardRecords } from './guard-records.ts';
import { relatedAmong } from './related.ts';
import { readSavedObjects } from './saved-objects.ts';
import { Inventory, type Saved } from './saved/inventory.ts';
import { isApplication, type SavedObject } from './saved/schema.ts';
import type { Source } from './source.ts';
import type { Recording } from './watch/recording.ts';

export interface FileSelection {
  /** Keeps only this namespace, and gives it to objects that name none. */
  readonly namespace?: string;
  readonly kinds?: readonly string[];
  readonly name?: string;
  readonly onProgress?: (status: string) => void;
}

export async function fileSource(
  paths: readonly string[],
  selection: FileSelection,
  policy: Policy,
): Promise<Source> {
  const { namespace, name, onProgress } = selection;
  const inventory = new Inventory(policy.tools);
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
    tools: policy.tools,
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
  const objects = entries.flatMap(({ object }) => object ?? []);

  const spellings = selection.kinds?.map(parseSpelling);
  const isSelected = (subject: Subject): boolean =>
    subject.namespace === (namespace ?? subject.namespace) &&
    (name === undefined ? !isOwnConfigMap(subject) : subject.name === name) &&
    (spellings?.some((spelling) => spells(spelling, subject.type)) ?? true);
  const subjects = entries.map(({ subject }) => subject).filter(isSelected);

  const saved = objects.filter((object) => isApplication(object));
  const applications = new FoundApplications(saved, policy);
  for (const warning of applications.warnings(subjects)) notes.add(warning);
  const records = new GuardRecords(
    objects.filter(({ kind }) => kind === 'ConfigMap'),
    notes,
  );
  const identity = (space: string | undefined, group: string, kind: string, called: string): string =>
    [space ?? '', group, kind, called].join('/');
  const index = new Map<string, SavedObject>(
    objects.map((each) => [
      identity(each.metadata.namespace, groupOf(each.apiVersion), each.kind, each.metadata.name),
      each,
    ]),
  );
  const argoNames = new Set(
    objects.filter((object) => isApplication(object, 'argoproj.io')).map(({ metadata }) => metadata.name),
  );

  const unattributed = subjects.filter(
    ({ hasManagedFields, annotations }) => !hasManagedFields && annotations.length > 0,
  );
  if (subjects.length === 0) notes.add('The input holds no objects to check.');
  if (unattributed.length > 0) {
    notes.add(
      `No managedFields on ${count(unattributed.length, 'annotated object')}, so writers are unknown. Save objects with "kubectl get -o yaml --show-managed-fields".`,
    );
  }
  if (saved.length === 0 && subjects.some((subject) => dependsOnApplications(subject, policy))) {
    notes.add(
      'The input holds no Application, so no object counts as a member of one. Save "applications.app.k8s.io" too.',
    );
  }

  return {
    origin: shortList(paths.map(fileLabel), 3),
    subjects,
    observations: recordings
      .flatMap((each) => each.observations)
      .filter(({ seen }) => isSelected(seen.subject)),
    notes,
    errors,
    records,
    related: relatedAmong(objects),
    applications: (space) => applications.readByGuard(space),
    owningResource(subject, { apiVersion, kind, name: owner }) {
      const resource = index.get(identity(subject.namespace, groupOf(apiVersion), kind, owner));
      if (!resource)
        notes.add(`An owning ${kind} is not in the input, so stale keys cannot be found. Save it too.`);
      return Promise.resolve(resource);
    },
    argoApplicationNames() {
      if (argoNames.size === 0) {
        notes.add('If Argo CD runs here, save "applications.argoproj.io" too, to check the tracking label.');
      }
      return Promise.resolve(argoNames);
    },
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
