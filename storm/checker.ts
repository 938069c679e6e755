/** Checks the guard's invariants against the API server's audit log. It imports nothing from src. */
import { isDeepStrictEqual } from 'node:util';
import { ALLOWLIST, allows, CONTROL, GUARDED, OUTSIDE_APPLICATIONS, selects, whyKept } from './cast.ts';
import { Timeline } from './timeline.ts';

/**
 * No precondition ties a patch to another object, so a change to an allowlist, the pause or the Lease binds the guard
 * only after this long: one second by design, and the rest for a patch on its way on a busy machine. An Application
 * binds it at once for every later version of an object, and after this long for an earlier one.
 */
export const GRACE = 5000;

// What is deleted protects for 60 s more. The rest of that time is a margin.
const REPLACED_WITHIN = 50_000;

const OWN_WRITES = { configmaps: /^annotation-guard-(state|journal-\d+)$/, leases: /^annotation-guard$/ };
const KINDS = { statefulsets: 'StatefulSet', widgets: 'Widget' };
const IDS = { statefulsets: 'StatefulSet.apps', widgets: 'Widget.storm.example.net' };

/** Leaves out the deletion of whatever protects keys and is soon created again, since its protection has no gap. */
function withoutReplacements(writes) {
  return writes.filter(({ verb, resource, name, received }, index) => {
    if (verb !== 'delete' || !(resource === 'applications' || name === ALLOWLIST || name === CONTROL))
      return true;
    const next = writes.slice(index + 1).find((each) => each.resource === resource && each.name === name);
    return !(next?.received - received < REPLACED_WITHIN);
  });
}

function reconstruct(requests) {
  const versions = new Map();
  const applications = new Timeline({});
  const [allowlist, control, leader] = [new Timeline(), new Timeline(), new Timeline()];
  for (const write of withoutReplacements(requests.filter(({ stored }) => stored))) {
    const { verb, resource, name, result, replica } = write;
    const object = verb === 'delete' ? undefined : result;
    if (GUARDED.includes(resource) && result?.metadata?.uid)
      versions.set(`${resource}/${name}@${result.metadata.resourceVersion}`, result.metadata);
    if (resource === 'applications') applications.set(write, { ...applications.latest, [name]: object });
    if (verb === 'delete' && name === 'applications.app.k8s.io') applications.set(write, {});
    if (name === ALLOWLIST) allowlist.set(write, object);
    if (name === CONTROL) control.set(write, object?.data);
    if (resource === 'leases') leader.set(write, object?.spec.holderIdentity ? replica : 'nobody');
  }
  return { versions, applications, allowlist, control, leader };
}

function* wrongRequest({ verb, isWrite, resource, name, body, fieldManager }) {
  if (resource === 'secrets') yield 'the guard asked for Secrets';
  if (!isWrite || resource === 'events' || OWN_WRITES[resource]?.test(name)) return;
  if (verb !== 'patch' || !GUARDED.includes(resource)) return yield `the guard may not ${verb} this`;
  if (fieldManager !== 'annotation-guard') yield `the field manager is ${fieldManager}`;
  // The body of a request that was refused unread is not recorded.
  if (!body) return;
  if (!body.metadata?.resourceVersion) yield 'the patch is not conditional';
  const fields = [...Object.keys(body), ...Object.keys(body.metadata ?? {})];
  const others = fields.filter((field) => !['metadata', 'annotations', 'resourceVersion'].includes(field));
  if (others.length > 0) yield `the patch touches ${others.join(', ')}`;
}

function* wrongMoment(patch, { control, leader }, rehearsals, restarts) {
  if (control.heldFor(patch, (data) => (data?.pause ?? 'null') !== 'null') > GRACE)
    yield 'the guard was paused';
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

/** The write since which an Application has selected the object. */
function claimOn(patch, before, { applications }) {
  const isMember = (all) =>
    Object.values(all).some(
      (application) => application && selects(application, KINDS[patch.resource], before),
    );
  return applications.since(patch, isMember);
}

function whyProtected(patch, { object, key }, { allowlist, control }): string | undefined {
  const isExempt = (data) =>
    JSON.parse(data?.exemptions ?? '[]').some((each) => each.object === object && each.key === key);
  if (control.heldFor(patch, isExempt) > GRACE) return 'is exempt';
  const isAllowed = (configMap) => configMap && allows(configMap, patch.name, key);
  return allowlist.heldFor(patch, isAllowed) > GRACE ? "is in the team's allowlist" : undefined;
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
  const found = { removals: [], wrongRemovals: [], unlogged: [], breaches: [] };
  const counts = { patches: 0, unchecked: 0, withinGrace: 0, latestWithinGrace: 0 };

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
      const { namespace, answered } = request;
      const removal = { namespace, object: `${IDS[resource]}/${name}`, key, value, answered };
      found.removals.push(removal);
      const claim = OUTSIDE_APPLICATIONS.includes(key) && claimOn(request, before, world);
      const membership = claim ? received - claim.time : 0;
      // One etcd numbers the versions of all objects, so they give the order of two writes exactly.
      const isMember = claim && (membership > GRACE || Number(before.resourceVersion) > claim.version);
      const why = isMember
        ? 'is on a member of an Application'
        : (whyKept(before, key) ?? whyProtected(request, removal, world));
      if (why) note(found.wrongRemovals, [`${key} ${why}`]);
      else if (claim) {
        counts.withinGrace++;
        counts.latestWithinGrace = Math.max(counts.latestWithinGrace, membership);
      }
      if (!(loggedAt.get([before.uid, before.resourceVersion, key, value].join()) <= received))
        note(found.unlogged, [`the value of ${key} was not logged first`]);
    }
  }
  return { ...found, ...counts };
}
