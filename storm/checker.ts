/** Checks the guard's invariants against the API server's audit log. It imports nothing from src. */
import { isDeepStrictEqual } from 'node:util';
import { GUARDED, OUTSIDE_APPLICATIONS, selects, whyKept } from './cast.ts';

/**
 * No precondition ties a patch to another object, so a change to an Application, the pause or the Lease binds
 * the guard only after this long: one second by design, and the rest for a patch on its way on a busy machine.
 */
export const GRACE = 5000;

const OWN_WRITES = { configmaps: 'annotation-guard-state', leases: 'annotation-guard' };
const KINDS = { statefulsets: 'StatefulSet', widgets: 'Widget' };

/** The values that something took, each from its time on. */
class Timeline {
  private readonly steps = [];

  constructor(initial) {
    this.set(-Infinity, initial);
  }

  get latest() {
    return this.steps.at(-1).value;
  }

  set(time: number, value) {
    this.steps.push({ time, value });
  }

  /** For how long `holds` had been true when a request arrived, if it stayed true until the answer. Else 0. */
  heldFor({ received, answered }, holds): number {
    let since = received;
    for (let at = this.steps.findLastIndex(({ time }) => time <= answered); at >= 0; at--) {
      if (!holds(this.steps[at].value)) break;
      since = Math.min(since, this.steps[at].time);
    }
    return received - since;
  }
}

function reconstruct(requests) {
  const versions = new Map();
  const [applications, paused, leader] = [new Timeline({}), new Timeline(false), new Timeline(undefined)];
  for (const { verb, resource, name, result, received, replica, stored } of requests) {
    if (!stored) continue;
    const object = verb === 'delete' ? undefined : result;
    if (GUARDED.includes(resource) && result?.metadata?.uid)
      versions.set(`${resource}/${name}@${result.metadata.resourceVersion}`, result.metadata);
    if (resource === 'applications') applications.set(received, { ...applications.latest, [name]: object });
    if (verb === 'delete' && name === 'applications.app.k8s.io') applications.set(received, {});
    if (name === 'annotation-guard-control') paused.set(received, (object?.data?.pause ?? 'null') !== 'null');
    if (resource === 'leases') leader.set(received, object?.spec.holderIdentity ? replica : 'nobody');
  }
  return { versions, applications, paused, leader };
}

function* wrongRequest({ verb, isWrite, resource, name, body, fieldManager }) {
  if (resource === 'secrets') yield 'the guard asked for Secrets';
  if (!isWrite || resource === 'events' || (name && name === OWN_WRITES[resource])) return;
  if (verb !== 'patch' || !GUARDED.includes(resource)) return yield `the guard may not ${verb} this`;
  if (fieldManager !== 'annotation-guard') yield `the field manager is ${fieldManager}`;
  // The body of a request that was refused unread is not recorded.
  if (!body) return;
  if (!body.metadata?.resourceVersion) yield 'the patch is not conditional';
  const fields = [...Object.keys(body), ...Object.keys(body.metadata ?? {})];
  const others = fields.filter((field) => !['metadata', 'annotations', 'resourceVersion'].includes(field));
  if (others.length > 0) yield `the patch touches ${others.join(', ')}`;
}

function* wrongMoment(patch, { paused, leader }, rehearsals, restarts) {
  if (paused.heldFor(patch, Boolean) > GRACE) yield 'the guard was paused';
  if (leader.heldFor(patch, (holder) => holder && holder !== patch.replica) > GRACE)
    yield `${patch.replica} did not hold the Lease`;
  const restart = restarts.findLast(({ replica, by }) => replica === patch.replica && by <= patch.received);
  if (!(rehearsals.get(patch.replica) >= (restart?.from ?? 0))) yield 'no dry run came first';
}

function* wrongEffect(before, after) {
  for (const field of ['uid', 'generation', 'labels', 'ownerReferences', 'finalizers'])
    if (!isDeepStrictEqual(before[field], after[field])) yield `the patch changed ${field}`;
  for (const [key, value] of Object.entries(after.annotations ?? {}))
    if (before.annotations?.[key] !== value) yield `the patch wrote ${key}`;
}

function memberFor(patch, before, { applications }): number {
  const isMember = (all) =>
    Object.values(all).some(
      (application) => application && selects(application, KINDS[patch.resource], before),
    );
  return applications.heldFor(patch, isMember);
}

function indexLoggedValues(log) {
  const times = new Map();
  for (const { event, uid, resourceVersion, annotations, time } of log.toReversed()) {
    if (event !== 'removing') continue;
    for (const { key, value } of annotations)
      times.set([uid, resourceVersion, key, value].join(), Date.parse(time));
  }
  return times;
}

/**
 * `log` holds the guards' log lines, which only have to show each removed value. `restarts` says when a replica
 * had its configuration reloaded: a patch after `by` needs a dry run after `from`.
 */
export function checkInvariants(requests, log, restarts = []) {
  const world = reconstruct(requests);
  const loggedAt = indexLoggedValues(log);
  const rehearsals = new Map();
  const found = { wrongRemovals: [], unlogged: [], breaches: [] };
  const counts = { patches: 0, removals: 0, unchecked: 0, withinGrace: 0, latestWithinGrace: 0 };

  for (const request of requests.filter(({ byGuard }) => byGuard)) {
    const { resource, name, received, body, result } = request;
    const note = (list, problems) =>
      list.push(
        ...[...problems].map((each) => `${new Date(received).toISOString()} ${resource}/${name}: ${each}`),
      );
    note(found.breaches, wrongRequest(request));
    if (request.verb !== 'patch' || !GUARDED.includes(resource)) continue;
    if (request.dryRun && request.accepted) rehearsals.set(request.replica, request.answered);
    if (!request.stored) continue;

    counts.patches++;
    note(found.breaches, wrongMoment(request, world, rehearsals, restarts));
    const before = world.versions.get(`${resource}/${name}@${body.metadata?.resourceVersion}`);
    // A killed API server can store a write and not record it.
    if (!before) counts.unchecked++;
    if (!before) continue;

    note(found.breaches, wrongEffect(before, result.metadata));
    for (const [key, value] of Object.entries(before.annotations ?? {})) {
      if (key in (result.metadata.annotations ?? {})) continue;
      counts.removals++;
      const membership = OUTSIDE_APPLICATIONS.includes(key) ? memberFor(request, before, world) : 0;
      const why = membership > GRACE ? 'is on a member of an Application' : whyKept(before, key);
      if (why) note(found.wrongRemovals, [`${key} ${why}`]);
      else if (membership > 0) {
        counts.withinGrace++;
        counts.latestWithinGrace = Math.max(counts.latestWithinGrace, membership);
      }
      if (!(loggedAt.get([before.uid, before.resourceVersion, key, value].join()) <= received))
        note(found.unlogged, [`the value of ${key} was not logged first`]);
    }
  }
  return { ...found, ...counts };
}
