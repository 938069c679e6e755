import { groupBy } from 'es-toolkit';
import type { Key } from '../objects/subject.ts';
import type { Preserved } from '../policy/preserve.ts';
import type { Fight, PreservedObject, RepeatedKey, State } from './stored.ts';

/** The breaker's count for one key of one name. A recreated object keeps its name, and so its count. */
export interface Tally {
  readonly removals: number[];
  readonly fight?: Fight;
  /** Since when the key of a fight has needed action, or has not. */
  readonly backSince?: number;
  readonly quietSince?: number;
  /** For the latest rounds under `persist`: the time away, less the time present. */
  readonly margins?: readonly number[];
}

/** What the guard knows of one object, and the object itself does not say. A change makes a new value. */
export interface ObjectState {
  /** By `tallyId`. */
  readonly breaker?: ReadonlyMap<string, Tally>;
  /** Keys that an owner held until another manager took them. managedFields forgets that. */
  readonly overwritten?: { readonly uid: string; readonly keys: ReadonlySet<string> };
  readonly preserved?: Preserved;
  /** Keys that the owner itself put on the object when it recreated it. Not stored. */
  readonly recreatedWith?: ReadonlySet<string>;
}

type Objects = ReadonlyMap<string, ObjectState>;

type Counted = Pick<Key, 'key' | 'label'>;

// A label and an annotation can share a key, and no key holds a space.
const LABEL = 'label ';

export function tallyId({ key, label }: Counted): string {
  return label ? LABEL + key : key;
}

export function countedBy(id: string): Counted {
  return id.startsWith(LABEL) ? { key: id.slice(LABEL.length), label: true } : { key: id };
}

/** Most keys are removed once and never return, and a sweep of those must not fill the ConfigMap. */
function isRepeated({ removals, fight }: Tally): boolean {
  return fight !== undefined || removals.length > 1;
}

/** Whether a change decides what the guard does next, so that a kill must not lose it. */
export function isUrgentChange(before: ObjectState, after: ObjectState): boolean {
  const isNews = ([key, tally]: [string, Tally]): boolean => {
    const earlier = before.breaker?.get(key);
    return tally.fight ? tally.fight !== earlier?.fight : isRepeated(tally) && tally !== earlier;
  };
  return (
    (after.overwritten !== undefined && after.overwritten !== before.overwritten) ||
    (after.preserved !== undefined && after.preserved !== before.preserved) ||
    (after.breaker !== before.breaker && [...(after.breaker ?? [])].some(isNews))
  );
}

/** Fights first, since the rest is dropped when the section is full. */
export function breakerSection(objects: Objects): RepeatedKey[] {
  const [fights, others]: [RepeatedKey[], RepeatedKey[]] = [[], []];
  objects.forEach(({ breaker }, object) =>
    breaker?.forEach((tally, id) => {
      const { removals, fight } = tally;
      if (isRepeated(tally)) (fight ? fights : others).push({ object, ...countedBy(id), removals, fight });
    }),
  );
  return fights.concat(others);
}

export function* overwrittenSection(objects: Objects): Generator<State['overwritten'][number]> {
  for (const [object, { overwritten }] of objects)
    if (overwritten) yield { object, uid: overwritten.uid, keys: [...overwritten.keys] };
}

export function* preservedSection(objects: Objects): Generator<PreservedObject> {
  for (const [object, { preserved }] of objects) if (preserved) yield { object, ...preserved };
}

/** The stored state of each object, together with what a standby has `seen` of its versions. */
export function restoreObjects(stored: State, seen: Objects): Map<string, ObjectState> {
  const objects = new Map<string, ObjectState>();
  const update = (id: string, part: ObjectState): unknown => objects.set(id, { ...objects.get(id), ...part });
  for (const [id, { overwritten, recreatedWith }] of seen)
    if (overwritten ?? recreatedWith) update(id, { overwritten, recreatedWith });
  for (const { object, uid, keys } of stored.overwritten) {
    const known = objects.get(object)?.overwritten;
    if (!known || known.uid === uid)
      update(object, { overwritten: { uid, keys: new Set([...keys, ...(known?.keys ?? [])]) } });
  }
  for (const { object, ...preserved } of stored.preserved) update(object, { preserved });

  // A first removal is not stored as a count, so it is taken from the journal.
  const firstRemovals = stored.journal.entries
    .filter(({ action }) => action === 'removed')
    .flatMap(({ object, keys, time }) =>
      keys.map(({ key }) => ({ object, key, removals: [Date.parse(time)] })),
    );
  const counts = groupBy([...firstRemovals, ...stored.breaker], ({ object }) => object);
  for (const [id, keys] of Object.entries<RepeatedKey[]>(counts))
    update(id, {
      breaker: new Map(keys.map(({ removals, fight, ...key }) => [tallyId(key), { removals, fight }])),
    });
  return objects;
}
