/** Models of operators that own a StatefulSet. Each keeps only how its original treats a foreign annotation. */
import { statefulSet, waitFor } from '../support/index.ts';
import { LOST_RACE, onEvents, periodically, request } from './loop.ts';

const MARKER = 'annotation-guard/ignored-keys';

const annotationsOf = (object) => object.metadata.annotations ?? {};
const templateAnnotationsOf = (object) => object.spec.template.metadata.annotations ?? {};
const keysOf = (object) => [
  ...Object.keys(annotationsOf(object)),
  ...Object.keys(templateAnnotationsOf(object)),
];

/** Deletes the object that was judged, and no later one of the same name. */
async function recreate(ns, live, desired, manager, propagationPolicy = 'Background') {
  const { name, uid } = live.metadata;
  const options = { preconditions: { uid }, propagationPolicy };
  const { status } = await request(ns, 'DELETE', ns.path('StatefulSet', name), options, {
    manager,
    tolerated: LOST_RACE,
  });
  if (LOST_RACE.includes(status)) return;
  await waitFor(async () => !(await ns.get('StatefulSet', name)));
  await ns.create(desired, manager);
}

export function postgresStatefulSet(name) {
  return statefulSet(name, { labels: { application: 'spilo', 'cluster-name': name } });
}

/**
 * Zalando's operator compares at each sync, and replaces a StatefulSet with any key outside `ignored`,
 * the list that it read at start-up. It orphans the pods, which takes a garbage collector.
 */
export function zalandoOwner(ns, name, { period, ignored }) {
  return periodically(ns, name, period, async (live) => {
    if (keysOf(live).every((key) => ignored.includes(key))) return;
    await recreate(ns, live, postgresStatefulSet(name), 'postgres-operator', 'Orphan');
  });
}

/** Recreates as soon as an event shows a key that it did not write, and at most once a second. */
export function eventDrivenOwner(ns, desired, manager = 'operator', ignored = []) {
  const relevant = (object) => keysOf(object).some((key) => ![...keysOf(desired), ...ignored].includes(key));
  return onEvents(ns, desired.metadata.name, { relevant, rest: 1000 }, (seen) =>
    recreate(ns, seen, desired, manager),
  );
}

/** An in-house operator as docs/how-to/defences.md describes it: it waits a second, reads again, and skips marked keys. */
export function markerReadingOwner(ns, name) {
  const hasDrifted = (object) => {
    const ignored = [MARKER, ...(annotationsOf(object)[MARKER]?.split(',') ?? [])];
    const unmarked = Object.keys(annotationsOf(object)).filter((key) => !ignored.includes(key));
    return unmarked.length > 0 || Object.keys(templateAnnotationsOf(object)).length > 0;
  };
  return onEvents(ns, name, { relevant: hasDrifted, delay: 1000 }, async () => {
    const live = await ns.get('StatefulSet', name);
    if (live && hasDrifted(live)) await recreate(ns, live, statefulSet(name), 'operator');
  });
}

export const STRIMZI_MANAGER = 'strimzi-cluster-operator';

export function kafkaStatefulSet({ apiVersion, kind, metadata: { name, uid } }) {
  return statefulSet(`${name}-kafka`, {
    labels: { 'app.kubernetes.io/managed-by': 'strimzi-cluster-operator', 'strimzi.io/cluster': name },
    ownerReferences: [{ apiVersion, kind, name, uid, controller: false }],
  });
}

function changesTowards(desired, actual) {
  const keys = Object.keys({ ...actual, ...desired }).filter((key) => actual[key] !== desired[key]);
  return keys.length > 0 ? Object.fromEntries(keys.map((key) => [key, desired[key] ?? null])) : undefined;
}

/** Strimzi up to 0.34 patches both annotation maps to what the Kafka resource declares, at each sync. */
export function strimziOwner(ns, kafka, { period }) {
  const name = `${kafka.created.metadata.name}-kafka`;
  return periodically(ns, name, period, async (live) => {
    const { template } = (await kafka.read()).spec.kafka;
    const own = changesTowards(template?.statefulset?.metadata?.annotations ?? {}, annotationsOf(live));
    const pods = changesTowards(template?.pod?.metadata?.annotations ?? {}, templateAnnotationsOf(live));
    if (!own && !pods) return;
    const patch = { metadata: { annotations: own }, spec: { template: { metadata: { annotations: pods } } } };
    await ns.patch('StatefulSet', name, patch, STRIMZI_MANAGER);
  });
}
