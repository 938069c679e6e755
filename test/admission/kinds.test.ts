import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { bodyOrFail, KAPPNAV, looseCrd, statefulSet } from '../support/index.ts';
import {
  annotating,
  dropManagedFields,
  expectNoOp,
  FORMS,
  holders,
  inTemplate,
  OWNER,
  send,
  STRANGER,
} from './writes.ts';

const CUSTOM_FORMS = FORMS.filter((form) => form !== 'strategic merge patch');
const { selector, template } = statefulSet('db').spec;
const job = { template: { spec: { ...template.spec, restartPolicy: 'Never' } } };
const BUILT_IN = {
  ConfigMap: { data: { 'server.properties': 'a=<b> & c' } },
  Service: {
    spec: { ports: [{ port: 80 }, { port: 443 }].map((each) => ({ ...each, name: `p${each.port}` })) },
  },
  PersistentVolumeClaim: {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  },
  Deployment: { spec: { selector, template } },
  CronJob: { spec: { schedule: '@daily', jobTemplate: { spec: job } } },
};

async function widgets(ns, kind, subresources) {
  const crd = looseCrd('admission.example.com', 'v1', kind);
  crd.spec.versions[0].subresources = subresources;
  await ns.plane.installCrd(crd);
  await ns.startGuardWithWebhook({ config: { kinds: [crd.metadata.name] } });
  let count = 0;
  return (fields) =>
    ns.create(
      { apiVersion: 'admission.example.com/v1', kind, metadata: { name: `w${count++}` }, ...fields },
      OWNER,
    );
}

test('a polluting write is a no-op on other built-in kinds', async ({ ns }) => {
  await ns.startGuardWithWebhook({ config: { kinds: Object.keys(BUILT_IN) } });
  for (const [kind, fields] of Object.entries(BUILT_IN)) {
    const object = await ns.create({ kind, metadata: { name: 'db' }, ...fields }, OWNER);
    // The first update of a volume claim makes a new version even if it is empty and no webhook runs.
    await ns.patch(kind, 'db', {});
    for (const form of FORMS)
      await expectNoOp(ns, object, (current) => send(ns, current, annotating(KAPPNAV), { form }));
  }
  for (const [kind, changes] of [
    ['Deployment', inTemplate(KAPPNAV)],
    ['CronJob', { spec: { jobTemplate: inTemplate(KAPPNAV) } }],
  ])
    await expectNoOp(ns, await ns.get(kind, 'db'), (current) => send(ns, current, changes));
});

test('a kind that is not guarded passes', async ({ ns }) => {
  await ns.startGuardWithWebhook();
  await ns.create({ kind: 'ConfigMap', metadata: { name: 'db' }, ...BUILT_IN.ConfigMap }, OWNER);
  expect((await ns.annotate('ConfigMap', 'db', KAPPNAV, STRANGER)).metadata.annotations).toEqual(KAPPNAV);
});

test('on a custom resource, the maps that a write made only for the key go with it', async ({ ns }) => {
  const create = await widgets(ns, 'Widget');
  for (const fields of [
    {},
    { spec: {} },
    { spec: { size: 1 } },
    { spec: { template: { metadata: { annotations: {} } } } },
  ]) {
    for (const object of [await create(fields), await dropManagedFields(ns, await create(fields))])
      for (const form of CUSTOM_FORMS) {
        await expectNoOp(ns, object, (current) => send(ns, current, annotating(KAPPNAV), { form }));
        await expectNoOp(ns, object, (current) => send(ns, current, inTemplate(KAPPNAV), { form }));
      }
  }
});

test('the status of a custom resource without that subresource lands with its claim', async ({ ns }) => {
  const create = await widgets(ns, 'Widget');
  const changes = { ...annotating(KAPPNAV), status: { phase: 'Ready' } };
  const stored = bodyOrFail(await send(ns, await create({ spec: { size: 1 } }), changes));

  expect(stored.status).toEqual({ phase: 'Ready' });
  expect(stored.metadata.annotations).toBeUndefined();
  expect(holders(stored, 'phase')).toEqual([STRANGER]);
});

test('the status subresource of a custom resource stores no key, and raises no warning', async ({ ns }) => {
  const create = await widgets(ns, 'Gadget', { status: {} });
  const changes = { ...annotating(KAPPNAV), status: { phase: 'Ready' } };
  const { body, headers } = await send(ns, await create({ spec: { size: 1 } }), changes, { status: true });

  expect(body.status).toEqual({ phase: 'Ready' });
  expect(body.metadata.annotations).toBeUndefined();
  expect(headers.warning).toBeUndefined();
});

test('a custom resource whose template is no pod template is written as it is', async ({ ns }) => {
  const create = await widgets(ns, 'Widget');
  for (const odd of [
    'text',
    ['a'],
    { metadata: 'text' },
    annotating('text'),
    annotating(['a']),
    annotating({ a: { b: 1 } }),
  ]) {
    const stored = bodyOrFail(
      await send(ns, await create({}), { ...annotating(KAPPNAV), spec: { template: odd } }),
    );
    expect(stored.spec.template).toEqual(odd);
    expect(stored.metadata.annotations).toBeUndefined();
  }
});
