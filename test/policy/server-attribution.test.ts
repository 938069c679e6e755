import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { looseCrd, statefulSet } from '../support/index.ts';
import { verdicts } from './subjects.ts';

const STRICT = { unlisted: { action: 'remove' } };
const apply = (ns, object, manager) =>
  ns.plane.api('PATCH', ns.path(object.kind, object.metadata.name), object, {
    manager,
    contentType: 'application/apply-patch+yaml',
  });

test("the API server's own managedFields tell the owner from those who scale, stamp or annotate", async ({
  ns,
}) => {
  await ns.create(statefulSet('db', { annotations: { hash: '1' } }), 'operator');
  await ns.patch(
    'StatefulSet',
    'db',
    { metadata: { annotations: { scaled: '1' } }, spec: { replicas: 2 } },
    'scaler',
  );
  await ns.patch(
    'StatefulSet',
    'db',
    { spec: { template: { metadata: { annotations: { stamp: '1' } } } } },
    'stamper',
  );
  await ns.patch('StatefulSet', 'db/status', { metadata: { annotations: { seen: '1' } } }, 'watcher');
  await apply(
    ns,
    { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'db', annotations: { applied: '1' } } },
    'applier',
  );
  expect(verdicts(await ns.get('StatefulSet', 'db'), STRICT)).toEqual({
    hash: 'owner none',
    scaled: 'foreign report',
    'template:stamp': 'foreign report',
    seen: 'foreign remove',
    applied: 'foreign remove',
  });
});

test('keys that were safe by their writer stay safe when the API server merges old managers', async ({
  ns,
}) => {
  await apply(ns, statefulSet('db'), 'operator');
  // The oldest are merged. Within one second, that goes by name.
  await ns.annotate('StatefulSet', 'db', { backup: '1' }, 'backup');
  await ns.annotate('StatefulSet', 'db', { note: '1' }, 'kubectl-annotate');
  for (let index = 0; index < 10; index++)
    await ns.annotate('StatefulSet', 'db', { [`key-${index}`]: '1' }, `tool-${index}`);

  const object = await ns.get('StatefulSet', 'db');
  expect(object.metadata.managedFields.map(({ manager }) => manager)).toContain('ancient-changes');
  expect(verdicts(object, STRICT)).toMatchObject({ note: 'unattributed none', 'key-9': 'foreign remove' });
  expect(verdicts(object, { rules: [{ keys: ['backup'] }], allow: [{ managers: ['backup'] }] }).backup).toBe(
    'allowed none',
  );
});

test('whoever holds an atomic spec is the owner', async ({ ns }) => {
  const crd = looseCrd('atomic.example.org', 'v1', 'Nugget');
  const spec = {
    type: 'object',
    'x-kubernetes-map-type': 'atomic',
    properties: { size: { type: 'integer' } },
  };
  crd.spec.versions[0].schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  await ns.plane.installCrd(crd);
  const metadata = { name: 'one', annotations: { 'tool.example.net/hash': '1' } };
  const object = await ns.create(
    { apiVersion: 'atomic.example.org/v1', kind: 'Nugget', metadata, spec: { size: 1 } },
    'operator',
  );
  expect(verdicts(object, { rules: [{ keys: ['tool.example.net/*'] }] })).toEqual({
    'tool.example.net/hash': 'owner none',
  });
});
