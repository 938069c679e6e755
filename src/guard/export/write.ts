/** The variables that read a write: which keys it touches, and who holds them. They mirror policy/write.ts. */
import { fieldPath, UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import { annotationsPath, GUARD_NAME } from '../../objects/objects.ts';
import type { Patterns } from '../../objects/patterns.ts';
import { CONTROL_NAME, STATE_NAME } from '../../state/format.ts';
import { PAGE_PREFIX } from '../../state/journal-pages.ts';
import { all, any, at, cel, isOneOf, mapAt, quote, type Condition, type Variable } from './cel.ts';
import { NAME, NAMESPACE, USER, type GuardedKind } from './objects.ts';
import { matches } from './patterns.ts';

/** A map of annotations. Its variables are `${name}Written`, `${name}Stored` and `${name}Stopped`. */
export interface Place {
  readonly name: string;
  readonly path: readonly string[];
  /** Absent if every write can change it. */
  readonly when?: string;
}

export const IS_STATUS = 'request.?subResource.orValue("") == "status"';
export const IS_CRON_JOB = 'request.kind.kind == "CronJob"';
export const MANAGER = 'e.?manager.orValue("unknown")';

export function placesOf(kinds: readonly GuardedKind[]): Place[] {
  const metadata = { name: 'metadata', path: annotationsPath('', 'metadata') };
  // A write of the status leaves the spec as it is, whatever it carries.
  const template = (name: string, kind: string, ...conditions: string[]): Place => ({
    name,
    path: annotationsPath(kind, 'template'),
    when: [`!(${IS_STATUS})`, ...conditions].join(' && '),
  });
  if (kinds.every(({ plural }) => plural !== 'cronjobs')) return [metadata, template('template', '')];
  return [metadata, template('template', '', `!(${IS_CRON_JOB})`), template('job', 'CronJob', IS_CRON_JOB)];
}

export function writeVariables(places: readonly Place[], home: string, audited?: Patterns): Variable[] {
  const skipped = passesUnjudged(home, audited);
  return [
    {
      name: 'entries',
      about: 'The managedFields, which already hold the claims of this write.',
      cel: 'object.metadata.?managedFields.orValue([])',
    },
    {
      name: 'storedEntries',
      about: 'The managedFields before it.',
      cel: 'oldObject.metadata.?managedFields.orValue([])',
    },
    {
      name: 'appliers',
      about: 'An apply can claim a key without changing its value.',
      cel: 'variables.entries.filter(e, e.operation == "Apply" && !(e in variables.storedEntries))',
    },
    ...places.flatMap(placeVariables),
    {
      name: 'touched',
      about: "None in the guard's own writes and ConfigMaps, on an object being deleted, or in audit mode.",
      cel: cel`
        ${skipped.cel}
        ? [] : ${places.map(({ name }) => `variables.${name}Touched`).join(' + ')}`,
      cost: skipped.cost,
    },
  ];
}

function passesUnjudged(home: string, audited: Patterns | undefined): Condition {
  const account = (namespace: string): string =>
    `"system:serviceaccount:" + ${namespace} + ${quote(`:${GUARD_NAME}`)}`;
  const isPage = { cel: `${NAME}.startsWith(${quote(PAGE_PREFIX)})`, cost: 30 };
  return any(
    { cel: 'has(oldObject.metadata.deletionTimestamp)', cost: 5 },
    // The API server discards such labels after admission.
    {
      cel: `request.kind.kind == "Deployment" && ${IS_STATUS} && object.metadata.?labels != oldObject.metadata.?labels`,
      cost: 200,
    },
    isOneOf(USER, [`system:serviceaccount:${home}:${GUARD_NAME}`]),
    { cel: `${USER} == ${account(NAMESPACE)}`, cost: 50 },
    all(isOneOf('request.kind.kind', ['ConfigMap']), any(isOneOf(NAME, [STATE_NAME, CONTROL_NAME]), isPage)),
    audited && matches(NAMESPACE, audited),
  );
}

function placeVariables({ name, path, when }: Place): Variable[] {
  const read = (root: string): string => (when ? `${when}\n? ${mapAt(root, path)} : {}` : mapAt(root, path));
  const holds = (entry: string): string =>
    `${at(entry, ['fieldsV1', ...fieldPath(path)])}[?"f:" + key].hasValue()`;
  return [
    { name: `${name}Written`, about: `${path.join('.')}, as written.`, cel: read('object') },
    { name: `${name}Stored`, about: `${path.join('.')}, as stored.`, cel: read('oldObject') },
    {
      name: `${name}Touched`,
      about: 'The keys there that the write adds, changes or claims, with the entries that hold them.',
      cel: cel`
        variables.${name}Written.transformList(key, value,
          variables.${name}Stored[?key] != optional.of(value)
            || variables.appliers.exists(e, ${holds('e')}
              && !variables.storedEntries.exists(old, old.?manager == e.?manager
                && ${holds('old')})),
          {
            "key": dyn(key),
            "place": dyn(${quote(name)}),
            "holders": dyn(variables.entries.filter(e,
              ${holds('e')}
                && ${MANAGER} != ${quote(UNKNOWN_MANAGER)}))
          })`,
    },
  ];
}
