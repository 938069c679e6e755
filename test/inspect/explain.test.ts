import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { statefulSet } from '../support/index.ts';
import { expectRefusal, fileWith, onObjects, writtenBy } from './setup.ts';
import { ENDPOINTS, guardForAWhile, openShop, SHOP_CONFIG } from './shop.ts';

const flowing = (text) => text.replace(/\s+/g, ' ');

test("explain gives a key's writer, time, tool, verdict, line, effect and fix", async ({ ns }) => {
  await openShop(ns);
  const config = fileWith(SHOP_CONFIG, 'guard.yaml');
  const { managedFields } = (await ns.get('StatefulSet', 'orders-db')).metadata;
  const { time } = managedFields.find(({ manager }) => manager === 'rancher');

  const table = await ns.cli(['explain', 'statefulset/orders-db', '-c', config]);
  expect(table.code).toBe(0);
  for (const phrase of [
    `writer rancher, ${time.slice(0, 16).replace('T', ' ')} UTC`,
    'tool Rancher',
    'verdict polluted: the guard removes it',
    'guard.yaml, line 5',
    "effect Zalando's Postgres operator deletes and recreates",
    'ignored_annotations',
  ])
    expect(flowing(table.stdout)).toContain(phrase);

  const { findings } = JSON.parse(
    (await ns.cli(['explain', 'sts/orders-db', '-c', config, '-o', 'json'])).stdout,
  );
  expect(findings.find(({ key }) => key in ENDPOINTS)).toMatchObject({
    value: Object.values(ENDPOINTS)[0],
    writers: ['rancher'],
    time,
    tool: 'Rancher',
    verdict: 'polluted',
    rule: 'rancher',
    line: 5,
    owner: 'zalando',
    reaction: expect.stringContaining('recreates'),
    remedy: expect.stringMatching(/^# .*\n[^]*annotation-guard fix/),
  });
});

test('explain shows what a running guard removed from that object', async ({ ns }) => {
  await openShop(ns);
  await guardForAWhile(ns);
  const { stdout } = await ns.cli(['explain', 'sts/orders-db']);
  const changes = stdout.slice(stdout.indexOf('What the guard has changed'));
  expect(changes).toContain('removed field.cattle.io/publicEndpoints');
  expect(changes).not.toContain('kappnav');
});

test('explain points at the allow entry, and in audit mode says "would"', async () => {
  const objects = [
    writtenBy('tool', statefulSet('db', { annotations: { kept: '', 'kappnav.status.value': 'x' } })),
  ];
  const config = fileWith('mode: audit\nallow:\n  - keys: [other]\n  - keys: [kept]\n', 'guard.yaml');
  const text = flowing((await onObjects(['explain', 'sts/db', '-c', config], objects)).stdout);
  expect(text).toMatch(/kept value \(empty\) .* allowed: the guard leaves it .*guard\.yaml, line 4/);
  expect(text).toContain('the guard would remove it');
});

test('an object without annotations is no error', async () => {
  const { code, stdout } = await onObjects(['explain', 'sts/db'], [statefulSet('db')]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('It has no annotations.')]);
});

test('explain refuses what is malformed, missing or ambiguous', async ({ ns }) => {
  const placed = (namespace) => ({ ...statefulSet('db'), metadata: { name: 'db', namespace } });
  const objects = [placed('a'), placed('b')];
  expectRefusal(await onObjects(['explain', 'db'], objects), /Write KIND\/NAME/);
  expectRefusal(await onObjects(['explain', 'deploy/db'], objects), /no deploy\/db in standard input/);
  expectRefusal(await onObjects(['explain', 'sts/db'], objects), /several namespaces: a, b.*-n/);
  expect((await onObjects(['explain', 'sts/db', '-n', 'b'], objects)).stdout).toContain(
    'StatefulSet/db in b',
  );
  expectRefusal(await ns.cli(['explain', 'sts/db']), /no StatefulSet "db" in "test-/);
});
