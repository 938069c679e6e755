/** Advice is a write, since people paste it into production. It becomes a fix only by passing these checks. */
import { compact, isEqual, uniq, words } from 'es-toolkit';
import { fieldId, type Field } from '../../objects/diff.ts';
import { areKnownToDiffer, holdsMask } from '../../objects/masks.ts';
import { valueAt, type KubeObject } from '../../objects/objects.ts';
import { bareAnnotation, keysAt, type Subject } from '../../objects/subject.ts';
import { shortList } from '../../text/phrases.ts';
import {
  editedFields,
  findResource,
  queryFor,
  type Change,
  type Edit,
  type ResourceQuery,
} from '../../tools/change.ts';
import { mainOwnerOf, ownerName } from '../../tools/owners.ts';
import { writerOn } from '../../tools/writers.ts';
import type { Advice, Fix } from '../assessment.ts';
import type { FixContext, Surroundings } from '../check.ts';
import { isStamp } from '../foreign.ts';
import { leading } from '../wording.ts';
import { generatorOf, isCustom, reaches, searchedPlace } from './places.ts';
import { hasField, schemaOf } from './schema.ts';
import { changeId } from '../rollouts.ts';

interface Trial {
  readonly context: FixContext;
  readonly key: Field;
  readonly change: Change;
  readonly edit: Edit;
  /** Whether the edit declares the key itself. */
  readonly declares: boolean;
  readonly resource: KubeObject;
  readonly surroundings: Surroundings;
}

/** Nothing, if the check passes. `needs` says what would settle it. */
type Doubt = { readonly refusal: string } | { readonly needs: string; readonly isValue?: true } | undefined;

type Checked = Omit<Fix, 'keys'>;

const TIMESTAMP =
  /\b\d{4}-\d\d-\d\d[T _]\d\d|\s\d\d:\d\d:\d\d\b|\b20\d{6}[T_-]?\d{4,6}Z?\b|^1[5-9]\d{8}((\d{3}){0,3}|\.\d+)$/;
const CHANGING_NAME = /^(hash|checksum|digest|sha\d*|revision|generation)$/i;
const DIGEST = /[0-9a-f]{32}/i;
// Anything with a digit may be an id, an address or an ordinal.
const PLAIN_WORDS = /^\D{0,32}$/;
const ORDINAL = /-\d+$/;

/** The advice for one key, each piece as the checks leave it. */
export function checkedAdvice(context: FixContext, key: Field, advice: readonly Advice[]): Fix[] {
  const fixes = advice
    .flatMap((each): Checked[] => [
      checked(context, key, each),
      ...(each.instead ? [{ side: each.side, text: each.instead }] : []),
    ])
    .map((each) => ({ ...each, keys: [key] }));
  const lasting = fixes.filter(({ does }) => does !== 'declines' && does !== 'defends');
  // A key that nobody knows may hold an identity or an address, so a rule against it is the last resort.
  if (lasting.some(({ side }) => side === 'owner'))
    return fixes.filter(({ defence }) => !defence || key.known);
  const plainly = `${lasting.length > 0 ? 'Otherwise there' : 'There'} is no lasting fix but the guard.`;
  return fixes.map((fix) => (fix.does === 'defends' ? { ...fix, text: `${plainly} ${fix.text}` } : fix));
}

function checked(context: FixContext, key: Field, advice: Advice, searched = false): Checked {
  const { subject } = context;
  const { side, change, does } = advice;
  const decline = (text: string): Checked => ({ side, text, does: 'declines' });
  if (does === 'declares' && hasChangingValue(context, key)) return decline(cannotDeclare(subject, key));
  if (!change || isEqual(change.target, queryFor(subject))) return advice;

  const surroundings = context.surroundings?.();
  const resource = findResource(change.target, surroundings?.resources);
  if (!resource || !surroundings || change.edits.length === 0)
    return { ...advice, needs: unread(change, resource) };

  const schema = schemaOf(resource, surroundings.definitions);
  const obstacle = obstacleTo(change, resource, schema, advice.text);
  if (obstacle && (does !== 'declares' || searched)) return decline(obstacle);
  if (obstacle) return checked(context, key, { side, ...searchedPlace(context, key, change.target) }, true);

  const trials = change.edits.map((edit) => ({
    context,
    key,
    change,
    edit,
    resource,
    surroundings,
    declares: does === 'declares',
  }));
  const unproven = !schema && isCustom(resource) ? `the CRD of ${change.target.kind}` : undefined;
  return afterTrials({ ...advice, unproven }, trials);
}

/** One trial for each edit of the fix. */
function afterTrials(fix: Checked, trials: readonly Trial[]): Checked {
  const doubts = trials.flatMap((trial) => CHECKS.flatMap((check) => check(trial) ?? []));
  const refused = doubts.find((doubt) => 'refusal' in doubt);
  if (refused) return { side: fix.side, text: refused.refusal, does: 'declines' };
  const open = doubts.filter((doubt) => 'needs' in doubt);
  const [first] = trials as [Trial];
  const covered = first.declares ? coveredBeside(first) : [];
  const names = shortList(covered.map(({ type, name }) => `${type.kind}/${name}`));
  const reach = [names, first.change.reach].filter(Boolean).join(', and to ') || undefined;
  return {
    ...fix,
    change: { ...first.change, reach },
    needs: uniq(open.map(({ needs }) => needs)).join(' and ') || undefined,
    needsValue: open.find(({ isValue }) => isValue)?.isValue,
  };
}

/** A change has no edits until its place is found in the CRD. */
function unread({ target, edits }: Change, resource?: KubeObject): string {
  return compact([!resource && describe(target), edits.length === 0 && `the CRD of ${target.kind}`]).join(
    ' and ',
  );
}

function describe({ kind, name }: ResourceQuery): string {
  return name ? `${kind}/${name}` : `the ${kind} that the owner uses`;
}

/** Why the resource cannot take the change at all. */
function obstacleTo(
  { target, edits }: Change,
  resource: KubeObject,
  schema: unknown,
  text: string,
): string | undefined {
  const generator = generatorOf(resource);
  if (generator)
    return `${describe(target)} is made from ${describe(generator)}, which would undo a change of it. Make this one there: ${text}`;
  const lacking = edits.find(({ path }) => schema !== undefined && !hasField(schema, path));
  if (!lacking) return undefined;
  const field = lacking.operation === 'declare' ? lacking.path.slice(0, -1) : lacking.path;
  return `This ${target.kind} has no field ${field.join('.')}. A later release of its CRD may have it.`;
}

function hasChangingValue({ subject, conflicts, rollouts }: FixContext, key: Field): boolean {
  const history = conflicts?.find((each) => fieldId(each.history.field) === fieldId(key))?.history;
  const changes = (rollouts ?? []).flatMap((rollout) => rollout.changes);
  return (
    isStamp(subject, key) ||
    writerOn(subject, key.key)?.changes === true ||
    TIMESTAMP.test(key.value ?? '') ||
    words(key.key).some((word) => CHANGING_NAME.test(word)) ||
    // An empty digest stands for a time when the key was absent.
    (history?.values.filter(Boolean).length ?? 0) > 1 ||
    changes.filter((each) => changeId(each) === fieldId(key) && each.type === 'changed').length > 1
  );
}

function cannotDeclare(subject: Subject, key: Field): string {
  const instead =
    isStamp(subject, key) && key.location === 'template'
      ? " To restart the pods, change a pod annotation in the owner's own resource."
      : '';
  return `${leading(ownerName(subject) ?? 'the owner')} cannot be told to keep a key whose value changes.${instead}`;
}

function keepsWhatIsThere({ edit: { path, operation, entry }, resource, context }: Trial): Doubt {
  const value = valueAt(resource, path) ?? undefined;
  if (value === undefined || operation === 'remove') return undefined;
  const where = `${path.join('.')} of ${resource.kind}/${resource.metadata.name}`;
  if (holdsMask(value)) return { needs: `the real content of ${where}` };
  if (operation === 'list' ? !Array.isArray(value) : typeof value !== 'string')
    return { refusal: `${where} holds something other than ${operation === 'list' ? 'a list' : 'a text'}.` };
  if (operation !== 'declare' || entry === undefined || value === entry) return undefined;
  return {
    refusal: `${leading(ownerName(context.subject) ?? 'the owner')} sets another value, from ${where}. Decide which is right, and change it there or at its writer.`,
  };
}

/** The owner writes a whole annotation from its template, over the entries that each object has of its own. */
function keepsEachObjectsEntries(trial: Trial): Doubt {
  const { context, change, edit, resource } = trial;
  const [map, name = ''] = edit.path.slice(-2);
  if (edit.operation !== 'comma-list' || map !== 'annotations') return undefined;
  const key = bareAnnotation(name);
  const entriesOf = (text: unknown): string[] => String(text).split(/\s*,\s*/);
  const edited = editedFields(resource, change.edits).find(({ path }) => isEqual(path, edit.path));
  for (const each of [context.subject, ...coveredBeside({ ...trial, key })]) {
    const [own, where] = [keysAt(each, key).get(name)?.trim(), `${name} of ${each.type.kind}/${each.name}`];
    if (holdsMask(own)) return { needs: `the real content of ${where}` };
    if (own && !entriesOf(own).every((entry) => entriesOf(edited?.after).includes(entry)))
      return { refusal: `The owner's template cannot take the options: that would erase those in ${where}.` };
  }
  return undefined;
}

function hasRealValue({ edit: { operation, entry }, context }: Trial): Doubt {
  if (operation !== 'declare') return undefined;
  if (typeof entry !== 'string') return { needs: "the key's value", isValue: true };
  return DIGEST.test(entry) && !context.isValueStated
    ? { needs: 'your word that the value is fixed, since it looks like a digest', isValue: true }
    : undefined;
}

/** The other objects that would get the key too, or of which nothing shows that they would not. */
function coveredBeside({
  context: { subject, targets },
  key,
  edit,
  resource,
  surroundings: { relatives, settings: resources },
}: Trial): Subject[] {
  const owner = mainOwnerOf(subject);
  const placeOf = (each: Subject): unknown =>
    owner?.placeFor?.(each, key, resources) ??
    owner?.remedy({ subject: each, annotation: key, targets, resources })?.change?.edits[0]?.path;
  const own = placeOf(subject);
  return relatives.filter(
    (each) =>
      each.type.kind === subject.type.kind &&
      isEqual(placeOf(each), own) &&
      (own !== undefined || reaches(resource, edit.path.slice(0, -1), each, key) !== false),
  );
}

function suitsEveryObject(trial: Trial): Doubt {
  const { context, key, edit, declares } = trial;
  const { subject } = context;
  if (!declares || typeof edit.entry !== 'string') return undefined;
  const value = edit.entry;
  const [kind, others] = [subject.type.kind, coveredBeside(trial)];
  const theirs = others.map((each) => keysAt(each, key).get(key.key));
  // One of a numbered row. Scaling adds more, and they would get this value too.
  const isNumbered = ORDINAL.test(subject.name);
  const isItsOwn =
    isNumbered && (value.includes(subject.name) || (subject.uid !== '' && value.includes(subject.uid)));
  if (isItsOwn || theirs.some((each) => areKnownToDiffer(each, value)))
    return {
      refusal: `The key cannot be declared: ${edit.path.slice(0, -1).join('.')} covers every such ${kind}, and each has a value of its own.`,
    };
  if (context.isValueStated || theirs.includes(value)) return undefined;
  return others.length > 0 || (isNumbered && !PLAIN_WORDS.test(value))
    ? {
        needs: `a second ${kind} with the same value, since each ${kind} of the template would get it`,
        isValue: true,
      }
    : undefined;
}

function reachesNoSelector({ context, key, edit, declares, resource, surroundings }: Trial): Doubt {
  if (!declares || !key.label) return undefined;
  const map = edit.path.slice(0, -1);
  const selectingBy = (labels: readonly string[]): string | undefined => {
    const found = [context.subject, ...surroundings.relatives].find(({ detail }) =>
      detail?.selector.some((label) => labels.includes(label)),
    );
    return found && `the selector of ${found.type.kind}/${found.name}`;
  };
  const own = selectingBy([key.key]);
  if (own)
    return { refusal: `The label cannot be declared: it is in ${own}, which would then pick other pods.` };
  const selecting = selectingBy(Object.keys(valueAt(resource, map) ?? {}));
  return selecting === undefined
    ? undefined
    : {
        refusal: `The label cannot be declared: those under ${map.join('.')} reach ${selecting}, which could then lose its pods.`,
      };
}

const CHECKS: readonly ((trial: Trial) => Doubt)[] = [
  keepsWhatIsThere,
  keepsEachObjectsEntries,
  hasRealValue,
  suitsEveryObject,
  reachesNoSelector,
];
