import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createKafka, installZalando, KAFKA_CRD, ZALANDO_CRD } from '../models/resources.ts';
import { KAPPNAV, PROJECT, runCli, sandbox, startControlPlane, statefulSet } from '../support/index.ts';
import { configMap, STATE } from '../support/pollution.ts';
import { pasteTwice } from '../risks/setup.ts';
import { CHROMIUM, launchBrowser, openReport } from './browser.ts';
import { expectRefusal, fileWith, onObjects } from './setup.ts';
import { ENDPOINTS, guardForAWhile, kafkaSet, openShop, postgresSet, SHOP_CONFIG } from './shop.ts';

const VALUES = ['Desired: 3', '192.0.2.7', 'team-search', 'yesterday'];
let plane, shop, browser;

async function reportOf(ns, ...args) {
  const { code, stdout, stderr } = await ns.cli(['report', '-c', fileWith(SHOP_CONFIG), ...args]);
  expect(code, stderr).toBe(0);
  return fileWith(stdout, 'report.html');
}
const read = (file) => readFileSync(file, 'utf8');

beforeAll(async () => {
  plane = await startControlPlane();
  for (const crd of [KAFKA_CRD, ZALANDO_CRD]) await plane.installCrd(crd);
  shop = await sandbox(plane, 'shop');
  await openShop(shop);
  await guardForAWhile(shop);
  browser = CHROMIUM && (await launchBrowser());
});
afterAll(async () => {
  if (browser) await browser.close();
  await plane?.stop();
});

test('no value is in the file, in a remedy or the journal either, unless it is asked for', async () => {
  const held = (file) => VALUES.filter((value) => read(file).includes(value));
  expect(held(await reportOf(shop))).toEqual([]);
  expect(held(await reportOf(shop, '--values'))).toEqual(VALUES);
});

test('it says "removes" only of a guard that is there and acts', async () => {
  expect(read(await reportOf(shop))).toContain('the guard removes it');

  const kinds = await Promise.all(['StatefulSet', 'ConfigMap', 'Application'].map((kind) => shop.get(kind)));
  const unguarded = await sandbox(plane);
  await unguarded.create(statefulSet('db', { annotations: KAPPNAV }));
  for (const page of [await reportOf(shop, '-f', fileWith(kinds)), await reportOf(unguarded)].map(read)) {
    expect(page).toContain('the guard would remove it');
    expect(page).not.toContain('guard removes');
  }

  await shop.cli(['pause']);
  const paused = read(await reportOf(shop));
  await shop.cli(['resume']);
  expect(paused).toContain('the guard would remove it, but it is paused');
  expect(paused).toMatch(/<summary .*The guard does not act: it is paused/);
  expect(paused).not.toContain('guard removes');
});

test('a removal that would do harm carries its warning', async () => {
  const key = 'downscaler/original-replicas';
  const { stdout } = await shop.cli(['report', '-c', fileWith({ rules: [{ keys: [key] }] })]);
  expect(stdout).toMatch(/<summary .*search.*Warning: a removal would do harm[^]*<b>Warning:/);
});

test('a report of a broken bundle says at its top that it is incomplete, and names the file', async () => {
  const { stdout } = await runCli(['report', '-f', join(PROJECT, 'test/dumps/bundle-with-a-broken-file')]);
  expect(stdout).toMatch(/This report is incomplete[^]*<main[^]*Not read:.*services.shop\.json/);
});

test('a file that cannot be written, or a format in place of a file, is one error', async () => {
  expectRefusal(await shop.cli(['report', '-o', 'json'], { cwd: shop.dir }), /-o names a file/);
  expectRefusal(
    await shop.cli(['report', '-o', join(shop.dir, 'absent', 'a.html')]),
    /cannot write .*a\.html/,
  );
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  const paste = (commands) => pasteTwice(plane, commands);

  test.for([
    { width: 1280, height: 720 },
    { width: 390, height: 844 },
  ])('at $width px the first screen has the database, the tool and the first step', async (viewport) => {
    const { page, events, shown } = await openReport(browser, await reportOf(shop), { viewport });
    expect(await shown('h1')).toEqual(['2 of 5 objects are at risk']);
    const first = page.locator('.cause').first();
    expect(await first.textContent()).toMatch(
      /Recreation[^]*shop\/orders-db[^]*Written by Rancher[^]*First step\s*\w+/,
    );
    const { y, height } = await first.boundingBox();
    expect(y + height).toBeLessThan(viewport.height);
    expect(events).toEqual([]);
  });

  test("the journal lists the guard's changes, and leads to their objects", async () => {
    const { page, shown } = await openReport(browser, await reportOf(shop));
    expect((await shown('.change h3')).sort()).toEqual([
      'shop/StatefulSet.apps/events-kafka',
      'shop/StatefulSet.apps/orders-db',
    ]);
    await page.locator('.change a', { hasText: 'orders-db' }).click();
    await page.locator('summary:focus', { hasText: 'orders-db' }).waitFor();
  });

  test('a removal that no guard confirmed is in the journal, and in explain', async () => {
    const keys = [{ key: 'example.com/note', value: 'x', writers: [] }];
    const time = new Date().toISOString();
    const pending = [{ time, action: 'removed', object: 'StatefulSet.apps/db', uid: '', keys }];
    const state = configMap(STATE, { version: '1', journal: JSON.stringify({ pending }) });
    const objects = [statefulSet('db'), { apiVersion: 'v1', ...state }].map((each) => ({
      ...each,
      metadata: { ...each.metadata, namespace: 'shop' },
    }));
    const { stdout } = await onObjects(['report'], objects);
    const { shown } = await openReport(browser, fileWith(stdout, 'pending.html'));
    expect(await shown('.change .badge')).toEqual(['unconfirmed']);
    expect((await onObjects(['explain', 'sts/db'], objects)).stdout).toContain(
      'may have removed example.com/note',
    );
  });

  test('a report of nothing is a page too', async () => {
    const { stdout } = await onObjects(['report'], { kind: 'List', items: [] });
    const { shown, events } = await openReport(browser, fileWith(stdout, 'empty.html'));
    expect([await shown('h1'), events]).toEqual([['No objects were found'], []]);
  });

  test("Copy in the sandbox's row patches the sandbox, and does not roll production", async () => {
    const [prod, trial] = [await sandbox(plane, 'prod'), await sandbox(plane, 'test')];
    const sets = [
      [prod, 'payments'],
      [trial, 'sandbox'],
    ];
    for (const [ns, name] of sets) {
      await ns.create(statefulSet(name), 'operator');
      await ns.patch(
        'StatefulSet',
        name,
        { spec: { template: { metadata: { annotations: KAPPNAV } } } },
        'controller',
      );
    }
    const before = await prod.get('StatefulSet', 'payments');
    const { stdout } = await runCli(['report', '-A', '--kubeconfig', plane.kubeconfig]);
    const { page, copy } = await openReport(browser, fileWith(stdout, 'all.html'));
    await page.getByRole('searchbox').fill('sandbox');
    await paste(await copy());
    expect((await trial.get('StatefulSet', 'sandbox')).spec.template.metadata.annotations).toBeUndefined();
    expect(await prod.get('StatefulSet', 'payments')).toEqual(before);
  });

  test("one Copy declares all of a Kafka set's keys with their values, in its own cluster alone", async () => {
    const ns = await sandbox(plane);
    const keys = { 'example.com/team': 'red', 'example.com/note': `it's "$HOME" \`id\` \\ é\nsecond line` };
    const clusters = {};
    for (const name of ['one', 'two']) {
      clusters[name] = await createKafka(ns, name);
      await ns.create(kafkaSet(`${name}-kafka`, name), 'okhttp');
      await ns.annotate('StatefulSet', `${name}-kafka`, keys, 'controller');
    }
    const { page, copy } = await openReport(browser, await reportOf(ns));
    await paste(await copy(page.locator('.object', { hasText: 'two-kafka' })));
    expect((await clusters.two.read()).spec.kafka.template.statefulset.metadata.annotations).toEqual(keys);
    expect(await clusters.one.read()).toEqual(clusters.one.created);
  });

  test("one Copy tells Zalando's operator of all keys, and a second paste changes nothing", async () => {
    const ns = await sandbox(plane);
    const operator = await installZalando(
      await sandbox(plane, 'postgres-operator'),
      'OperatorConfiguration',
      undefined,
      '*',
    );
    await ns.create(postgresSet('db'), 'postgres-operator');
    const keys = { ...KAPPNAV, ...ENDPOINTS };
    await ns.annotate('StatefulSet', 'db', keys, 'tool');
    const commands = await (await openReport(browser, await reportOf(ns))).copy();
    await paste(commands);
    expect((await operator.list()).sort()).toEqual(Object.keys(keys).sort());
  });
});
