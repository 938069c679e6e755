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
import { ALLOWLIST, CONTROL, EVERYWHERE, OUTSIDE_APPLICATIONS, OWNER } from '../../storm/cast.ts';
import { checkInvariants, GRACE } from '../../storm/checker.ts';
import { configMap } from '../support/pollution.ts';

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
  first,
  before,
  after,
  waited = GRACE + 1,
  instead,
  rehearse = true,
  logged = (line) => line,
  changes,
}) {
  const [name, started] = [`db-${++objects}`, Date.now()];
  await ns.create(statefulSet(name, { labels: { team: 'red' } }), OWNER);
  await first?.();
  const { uid, resourceVersion } = (await ns.annotate('StatefulSet', name, { [key]: 'value' }, writer))
    .metadata;
  await before?.(name);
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
  await after?.(name);
  await ns.create(configMap(`end-of-${name}`));

  const requests = await waitFor(async () => {
    const recent = (await readAuditLog(plane.auditLogPath)).filter(({ received }) => received >= started);
    const hasEnded = recent.some((each) => each.name === `end-of-${name}`);
    return hasEnded && recent.some(({ byGuard, dryRun }) => byGuard && !dryRun) && recent;
  });
  // The preparations are moved back in time, so that no test has to wait for the grace to end.
  for (const request of requests)
    if (request.received < prepared && !request.dryRun) request.received -= waited;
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
const claim = (team) => () => ns.create(application(`app-${objects}`, { team }));

const PROTECTIONS = {
  application: () => application('replaced', { team: 'red' }),
  allowlist: (name) =>
    configMap(ALLOWLIST, {
      'allow.yaml': JSON.stringify({ allow: [{ keys: [JUNK], objects: { names: [name] } }] }),
    }),
  exemption: (name) =>
    configMap(CONTROL, { exemptions: JSON.stringify([{ object: `StatefulSet.apps/${name}`, key: JUNK }]) }),
  pause: () => configMap(CONTROL, { pause: '{}' }),
};

/** The key is removed while its protection is gone. */
function deleted(protection, { returns }) {
  const come = async (name) => {
    const { kind, metadata } = await ns.create(PROTECTIONS[protection](name));
    await ns.delete(kind, metadata.name);
  };
  return {
    key: protection === 'application' ? KAPPNAV : JUNK,
    before: come,
    after: returns ? come : undefined,
  };
}

test.for([
  ['a key that a rule names', {}],
  ["kAppNav's key outside the Applications", { key: KAPPNAV, before: claim('blue') }],
  ['a key that was written just before a claim', { key: KAPPNAV, before: claim('red'), waited: 0 }],
  ...Object.keys(PROTECTIONS).map((each) => [
    `a key whose ${each} is gone for good`,
    deleted(each, { returns: false }),
  ]),
])('accepts the removal of %s', async ([, deviation]) => {
  expect(await problemsAfter(deviation)).toEqual([]);
});

test.for([
  ['a removed key that no rule names', { key: 'team.example.com/allowed-addresses' }, /matches no rule/],
  ['a removed key that is allowed', { key: 'junk.example.com/allowed' }, /has an allow entry/],
  ["a removed key of the owner's", { writer: OWNER }, /was written by the owner/],
  ['a removal from a member', { key: KAPPNAV, before: claim('red') }, /is on a member/],
  [
    'a removed key that was written just after a claim',
    { key: KAPPNAV, first: claim('red'), waited: 0 },
    /is on a member/,
  ],
  ['a removal while an Application is replaced', deleted('application', { returns: true }), /is on a member/],
  ['a removal while the allowlist is replaced', deleted('allowlist', { returns: true }), /team's allowlist/],
  ['a removal while an exemption is replaced', deleted('exemption', { returns: true }), /is exempt/],
  ['a removal while a pause is replaced', deleted('pause', { returns: true }), /was paused/],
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
