/** An operator wipes what a disaster-recovery tool put on its volume claims. Both tools are models. */
import { expect } from 'vitest';
import { APPLY, expectNoOp, holders, serviceAccount } from '../admission/writes.ts';
import {
  createClaim,
  enrol,
  enrolledClaim,
  FINALIZER,
  KEY,
  KEYS,
  LABEL,
  NAME,
  PVC,
  remembered,
  STRIMZI,
  wipe,
} from '../preserve/claims.ts';
import { test } from '../support/fixtures.ts';
import { bodyOrFail, eventually } from '../support/index.ts';
import { history } from '../support/pollution.ts';

const DR = ['dr.example.com/*'];
const configWith = (entry) => ({
  kinds: ['pvc'],
  rules: [],
  preserve: [{ keys: DR, labels: DR, finalizers: DR, action: 'restore', ...entry }],
});
const patchAs = async (ns, { token }, metadata) =>
  bodyOrFail(await ns.plane.api('PATCH', ns.path(PVC, NAME), { metadata }, { token })).metadata;

test('from the wipe to a claim that keeps all three, and can still be deleted', async ({ ns }) => {
  const [operator, tool] = [await serviceAccount(ns, 'strimzi'), await serviceAccount(ns, 'dr-tool')];
  const declared = await createClaim(ns);
  const current = async () => (await ns.get(PVC, NAME)).metadata;
  const reconcile = () => wipe(ns, declared, { token: operator.token });

  // The symptom, and what the product says before the next wipe.
  await enrol(ns, declared);
  const { risks } = JSON.parse((await ns.cli(['explain', `pvc/${NAME}`, '-o', 'json'])).stdout);
  expect(risks.map(({ key }) => key)).toEqual(expect.arrayContaining([KEY, LABEL]));
  await reconcile();
  expect(JSON.stringify(await current())).not.toContain('dr.example.com');

  // The controller alone brings back the annotations and the label, and reports the finalizer.
  const controller = await ns.startGuard({ config: configWith() });
  await enrol(ns, declared);
  await remembered(ns);
  await reconcile();
  const lost = await controller.waitForLog({ event: 'lost', keys: [FINALIZER] });
  expect(lost.msg).toContain('Only the webhook keeps a finalizer');
  await eventually(async () =>
    expect(await current()).toMatchObject({
      annotations: KEYS,
      labels: { ...STRIMZI, [LABEL]: 'true' },
      finalizers: declared.metadata.finalizers,
    }),
  );
  await controller.stop();
  expect((await history(ns)).entries[0].keys).toContainEqual(
    expect.objectContaining({ key: LABEL, label: true, value: 'true' }),
  );

  // The webhook names who does it.
  const guard = await ns.startGuardWithWebhook({ config: configWith() });
  await enrol(ns, declared);
  await reconcile();
  const { user } = await guard.waitForLog({ event: 'deletion-attempted', keys: [FINALIZER] });
  expect(user).toBe(operator.user);

  // With that user in the entry, the operator's write changes nothing.
  guard.writeConfig(configWith({ users: [user] }));
  await guard.waitForLog({ event: 'config-reloaded' });
  await enrol(ns, declared);
  await guard.waitForLog({ event: 'lost', status: 'resolved' });
  const { body } = await expectNoOp(ns, declared, reconcile);
  expect(body.metadata.finalizers).toContain(FINALIZER);
  expect(holders(body, 'finalizers')).toContain('dr-tool');

  // The finalizer's own controller can take it off at any time.
  expect(await patchAs(ns, tool, { finalizers: null })).not.toHaveProperty('finalizers');
  await ns.delete(PVC, NAME);
  expect(await ns.get(PVC, NAME)).toBeUndefined();
});

test('a key is not removed for the lack of a label that the guard puts back', async ({ ns }) => {
  const rules = [{ keys: ['noise.example.net/*'], outside: { selector: LABEL } }];
  await ns.startGuard({ config: { ...configWith(), rules } });
  await enrolledClaim(ns);
  await ns.annotate(PVC, NAME, { 'noise.example.net/a': '1' }, 'noise');
  await remembered(ns);
  await patchAs(ns, {}, { labels: { [LABEL]: null } });
  await eventually(async () => expect((await ns.get(PVC, NAME)).metadata.labels).toHaveProperty([LABEL]));
  expect(await ns.annotations(PVC, NAME)).toHaveProperty(['noise.example.net/a']);
});

test('an entry that keeps everything against everyone blocks no deletion', async ({ ns }) => {
  const everything = { keys: ['*'], labels: ['*'], finalizers: ['*'], users: ['*'] };
  const guard = await ns.startGuardWithWebhook({
    config: configWith(everything),
    webhook: { failurePolicy: 'Fail' },
  });
  expect((await guard.waitForLog({ event: 'config-warning' })).msg).toContain('own controller');
  const claim = await enrolledClaim(ns);
  const apply = (finalizers) =>
    ns.plane.api(
      'PATCH',
      ns.path(PVC, NAME),
      { apiVersion: 'v1', kind: PVC, metadata: { name: NAME, finalizers } },
      { contentType: APPLY, manager: 'applier' },
    );
  await apply(['example.com/applied']);
  await expectNoOp(ns, claim, () => apply(undefined));
  // The API server refuses an object that has both of these.
  await patchAs(ns, {}, { finalizers: ['orphan'] });
  const { finalizers } = await patchAs(ns, {}, { finalizers: ['foregroundDeletion'] });
  expect(finalizers).toEqual(expect.arrayContaining([FINALIZER, 'foregroundDeletion']));
  expect(finalizers).not.toContain('orphan');

  await ns.delete(PVC, NAME);
  await patchAs(ns, {}, { finalizers: null });
  expect(await ns.get(PVC, NAME)).toBeUndefined();
});
