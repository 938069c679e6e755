import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { bodyOrFail, KAPPNAV, statefulSet } from '../support/index.ts';
import {
  annotating,
  APPLY,
  expectNoOp,
  FORMS,
  holders,
  inTemplate,
  OWNER,
  send,
  STATUS,
  STRANGER,
  STS,
} from './writes.ts';

test('in a mixed write of any form, everything else lands and keeps its claim', async ({ ns }) => {
  await ns.startGuardWithWebhook();
  const note = { 'example.com/note': 'kept' };
  const changes = {
    metadata: { labels: { team: 'a' }, annotations: { ...KAPPNAV, ...note } },
    spec: { replicas: 3 },
  };
  for (const [index, form] of FORMS.entries()) {
    const object = await ns.create(statefulSet(`db-${index}`), OWNER);
    const stored = bodyOrFail(await send(ns, object, changes, { form }));

    expect(stored.metadata.annotations).toEqual(note);
    expect(stored).toMatchObject({ metadata: { labels: { team: 'a' } }, spec: { replicas: 3 } });
    for (const field of ['example.com/note', 'team', 'replicas'])
      expect(holders(stored, field)).toEqual([STRANGER]);
    expect(holders(stored, STATUS)).toEqual([]);
    expect(holders(stored, 'serviceName')).toEqual([OWNER]);

    // Claims that are not in the API server's own order would make the next empty write a new version.
    expect(await ns.patch(STS, object.metadata.name, {}, OWNER)).toEqual(stored);
    await expectNoOp(ns, stored, (current) => send(ns, current, changes, { form }));
  }
});

test('a write of the status lands without the key', async ({ ns }) => {
  await ns.startGuardWithWebhook();
  const object = await ns.create(statefulSet('db'), OWNER);
  const stored = bodyOrFail(
    await send(ns, object, { ...annotating(KAPPNAV), status: { replicas: 2 } }, { status: true }),
  );

  expect(stored.status.replicas).toBe(2);
  expect(stored.metadata.annotations).toBeUndefined();
  expect(stored.metadata.managedFields.find(({ manager }) => manager === STRANGER)).toMatchObject({
    subresource: 'status',
  });
  expect(holders(stored, 'annotations')).toEqual([]);
});

test('the owner applies again without a conflict after a mixed write over its key', async ({ ns }) => {
  await ns.startGuardWithWebhook();
  const apply = (value) =>
    ns.plane.api('PATCH', ns.path(STS, 'db'), statefulSet('db', { annotations: { [STATUS]: value } }), {
      contentType: APPLY,
      manager: OWNER,
    });
  const object = bodyOrFail(await apply('mine'));
  const stored = bodyOrFail(
    await send(ns, object, { metadata: { labels: { team: 'a' }, annotations: KAPPNAV } }),
  );

  expect(stored.metadata).toMatchObject({ labels: { team: 'a' }, annotations: { [STATUS]: 'mine' } });
  expect(holders(stored, STATUS)).toEqual([OWNER]);
  expect(bodyOrFail(await apply('newer')).metadata.annotations).toEqual({ [STATUS]: 'newer' });
});

test('an apply keeps the share that it takes in a field whose value it leaves', async ({ ns }) => {
  await ns.startGuardWithWebhook();
  const object = await ns.create(statefulSet('db', { labels: { team: 'a' } }), OWNER);
  const changes = { metadata: { labels: { team: 'a' }, annotations: KAPPNAV } };
  const stored = bodyOrFail(await send(ns, object, changes, { form: 'apply' }));

  expect(holders(stored, 'team').sort()).toEqual([OWNER, STRANGER]);
  expect(stored.metadata.annotations).toBeUndefined();
});

test('a pod-template key that is already stored stays, with its value', async ({ ns }) => {
  const object = await ns.create(statefulSet('db'), OWNER);
  bodyOrFail(await send(ns, object, inTemplate({ [STATUS]: 'Normal' })));
  await ns.startGuardWithWebhook();

  const scaled = await ns.patch(STS, 'db', { spec: { replicas: 2 } }, OWNER);
  expect(scaled.spec.template.metadata.annotations).toEqual({ [STATUS]: 'Normal' });
  await expectNoOp(ns, object, (current) =>
    send(ns, current, inTemplate({ ...KAPPNAV, [STATUS]: 'Problem' })),
  );

  const cleaned = await ns.patch(STS, 'db', inTemplate({ [STATUS]: null }), 'kubectl-patch');
  expect(cleaned.spec.template.metadata.annotations).toBeUndefined();
});

test("what arrives with a creation is the creator's", async ({ ns }) => {
  const rules = [
    {
      apiGroups: ['apps'],
      apiVersions: ['v1'],
      operations: ['*'],
      resources: ['statefulsets', 'statefulsets/scale'],
    },
  ];
  await ns.startGuardWithWebhook({ webhook: { rules, failurePolicy: 'Fail' } });
  const object = await ns.create(statefulSet('db', { templateAnnotations: KAPPNAV }), OWNER);

  expect(object.spec.template.metadata.annotations).toEqual(KAPPNAV);
  expect((await ns.patch(STS, 'db/scale', { spec: { replicas: 2 } })).spec.replicas).toBe(2);
  await ns.delete(STS, 'db');
});

test("a key in kubectl's manifest is kept against a stranger, and changes with the manifest", async ({
  ns,
}) => {
  await ns.startGuardWithWebhook();
  const apply = (value, ...flags) => {
    const manifest = statefulSet('db', { annotations: { [STATUS]: value } });
    return ns.plane.kubectl(['apply', '-n', ns.name, '-f', '-', ...flags], JSON.stringify(manifest));
  };
  await apply('first');
  await expectNoOp(ns, await ns.get(STS, 'db'), (current) => send(ns, current, annotating(KAPPNAV)));

  await apply('second', '--field-manager=pipeline');
  expect((await ns.annotations(STS, 'db'))[STATUS]).toBe('second');
});
