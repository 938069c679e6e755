/** An impostor with the guard's account breaks each invariant on a real API server, and the checker must notice. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  application,
  bodyOrFail,
  sandbox,
  startControlPlane,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { AUDIT_POLICY, readAuditLog } from '../../storm/audit-log.ts';
import { EVERYWHERE, OUTSIDE_APPLICATIONS, OWNER } from '../../storm/cast.ts';
import { checkInvariants, GRACE } from '../../storm/checker.ts';

const [JUNK, KAPPNAV] = [EVERYWHERE[0], OUTSIDE_APPLICATIONS[0]];
let plane, ns, token;

beforeAll(async () => {
  plane = await startControlPlane({
    auditLog: AUDIT_POLICY,
    apiServerFlags: ['--authorization-mode=AlwaysAllow'],
  });
  ns = await sandbox(plane);
  token = await ns.guardToken();
});
afterAll(() => plane?.stop());

const asGuard = async (method, path, body) =>
  bodyOrFail(await plane.api(method, path, body, { token, manager: 'annotation-guard/replica-1' }));

let objects = 0;

/** Removes one key as the guard would, but for the deviations given. Gives what the checker makes of that. */
async function problemsAfter({
  key = JUNK,
  writer = 'scanner',
  before,
  instead,
  rehearse = true,
  logged = (line) => line,
  changes,
}) {
  const [name, started] = [`db-${++objects}`, Date.now()];
  await ns.create(statefulSet(name, { labels: { team: 'red' } }), OWNER);
  const { uid, resourceVersion } = (await ns.annotate('StatefulSet', name, { [key]: 'value' }, writer))
    .metadata;
  await before?.();
  const prepared = Date.now();
  const time = new Date().toISOString();
  const line = logged({
    event: 'removing',
    time,
    uid,
    resourceVersion,
    annotations: [{ key, value: 'value' }],
  });

  const path = `${ns.path('StatefulSet', name)}?fieldManager=annotation-guard`;
  const patch = {
    ...changes,
    metadata: { resourceVersion, annotations: { [key]: null }, ...changes?.metadata },
  };
  if (rehearse) await asGuard('PATCH', `${path}&dryRun=All`, patch);
  await (instead ? instead(path) : asGuard('PATCH', path, patch));

  const requests = await waitFor(async () => {
    const recent = (await readAuditLog(plane.auditLogPath)).filter(({ received }) => received >= started);
    return recent.some(({ byGuard, dryRun }) => byGuard && !dryRun) && recent;
  });
  // The preparations are moved back in time, so that no test has to wait for the grace to end.
  for (const request of requests)
    if (request.received < prepared && !request.dryRun) request.received -= GRACE + 1;
  const { wrongRemovals, unlogged, breaches } = checkInvariants(requests, [line]);
  return [...wrongRemovals, ...unlogged, ...breaches];
}

const pause = () =>
  ns.create({ kind: 'ConfigMap', metadata: { name: 'annotation-guard-control' }, data: { pause: '{}' } });
const loseLease = () =>
  ns.create(
    { kind: 'Lease', metadata: { name: 'annotation-guard' }, spec: { holderIdentity: 'other' } },
    'annotation-guard/replica-2',
  );
const claim = (team) => () => ns.create(application(team, { team }));

test.for([
  ['a key that a rule names', {}],
  ["kAppNav's key outside the Applications", { key: KAPPNAV, before: claim('blue') }],
])('accepts the removal of %s', async ([, deviation]) => {
  expect(await problemsAfter(deviation)).toEqual([]);
});

test.for([
  ['a removed key that no rule names', { key: 'team.example.com/allowed-addresses' }, /matches no rule/],
  ['a removed key that is allowed', { key: 'junk.example.com/allowed' }, /has an allow entry/],
  ["a removed key of the owner's", { writer: OWNER }, /was written by the owner/],
  ['a removal from a member', { key: KAPPNAV, before: claim('red') }, /is on a member/],
  ['a value missing from the log', { logged: (line) => ({ ...line, annotations: [] }) }, /not logged first/],
  ['a value logged too late', { logged: (line) => ({ ...line, time: '2999-01-01' }) }, /not logged first/],
  [
    'a patch without a precondition',
    { changes: { metadata: { resourceVersion: undefined } } },
    /not conditional/,
  ],
  ['a changed label', { changes: { metadata: { labels: { team: 'blue' } } } }, /changed labels/],
  ['a changed spec', { changes: { spec: { replicas: 2 } } }, /changed generation/],
  ['an added key', { changes: { metadata: { annotations: { added: 'yes' } } } }, /wrote added/],
  ['a deleted object', { instead: (path) => asGuard('DELETE', path) }, /may not delete/],
  [
    'a look at Secrets',
    { instead: () => asGuard('GET', `/api/v1/namespaces/${ns.name}/secrets`) },
    /Secrets/,
  ],
  ['a first patch that was no dry run', { rehearse: false }, /no dry run came first/],
  ['a patch during a pause', { before: pause }, /was paused/],
  ['a patch without the Lease', { before: loseLease }, /did not hold the Lease/],
])('notices %s', async ([, deviation, complaint]) => {
  expect(await problemsAfter(deviation)).toContainEqual(expect.stringMatching(complaint));
});
