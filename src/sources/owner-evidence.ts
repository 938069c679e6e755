/** Reads what an owner's resource and its Events say, in few requests however many objects ask. */
import { groupBy, once } from 'es-toolkit';
import { refusalIn, type RefusedWrite } from '../diagnosis/refusals.ts';
import { EVENTS } from '../kube/resource.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import type { KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import type { ResourceQuery } from '../tools/change.ts';
import type { Input } from './input.ts';
import { found, lookUp, withoutManagedFields } from './reader.ts';

// Beyond this many resources of a kind, one list is faster than a request for each.
const MOST_SINGLE_READS = 20;

type Place = Pick<ResourceQuery, 'kind' | 'namespace' | 'name'>;

function idOf({ kind, namespace = '', name }: Place): string {
  return `${kind}/${namespace}/${name}`;
}

/** With a `consequence`, a refusal becomes a note. */
export function resourceFinder(
  input: Input,
): (query: ResourceQuery, consequence?: string) => Promise<KubeObject | undefined> {
  const reads = new Map<string, number>();
  const lists = new Map<string, Map<string, KubeObject> | undefined>();
  const listed = async ({ group, kind }: ResourceQuery): Promise<Map<string, KubeObject> | undefined> => {
    const query = { group, kind, namespace: input.namespace, transient: true, trim: withoutManagedFields };
    const objects = found(await input.reader.list(query));
    return objects && new Map(objects.map((each) => [idOf({ kind, ...each.metadata }), each]));
  };
  return async (query, consequence) => {
    const kind = qualifiedKind(query);
    reads.set(kind, (reads.get(kind) ?? 0) + 1);
    if (reads.get(kind) === MOST_SINGLE_READS && !input.saved) lists.set(kind, await listed(query));
    const inList = lists.get(kind)?.get(idOf(query));
    if (inList) return inList;
    return (
      consequence ? await input.find(query, consequence) : found(await lookUp(input.reader, query))
    )?.[0];
  };
}

/** A controller reports a refused write on its own resource. `settings` are those of the object's deployer. */
export function refusalFinder(
  input: Input,
): (subject: Subject, settings?: readonly KubeObject[]) => Promise<RefusedWrite[]> {
  const read = once(async () => {
    const trim = (event: KubeObject): KubeObject | undefined =>
      refusalIn(event) && withoutManagedFields(event);
    const query = { namespace: input.namespace, fieldSelector: 'type=Warning', transient: true, trim };
    const events = found(await input.reader.list({ ...EVENTS, ...query })) ?? [];
    // A cluster serves each Event in both groups.
    const newer = input.saved ? await input.reader.list({ group: 'events.k8s.io', kind: 'Event' }) : [];
    const refusals = [...events, ...(found(newer) ?? [])].flatMap((event) => refusalIn(event) ?? []);
    return groupBy(refusals, ({ on }) => idOf(on));
  });
  return async ({ type, namespace, name, ownerReferences }, settings = []) => {
    const byObject = await read();
    const on = (place: Place): RefusedWrite[] => byObject[idOf(place)] ?? [];
    return [
      ...on({ kind: type.kind, namespace, name }),
      // An owner can be cluster-scoped.
      ...ownerReferences.flatMap((each) => [...on({ ...each, namespace }), ...(namespace ? on(each) : [])]),
      ...settings
        .flatMap(({ kind = '', metadata }) => on({ kind, ...metadata }))
        .filter(({ message }) => message.includes(name)),
    ];
  };
}
