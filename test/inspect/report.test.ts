import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { KAPPNAV, sandbox, sharedPlane, statefulSet } from '../support/index.ts';
import { CHROMIUM, launchBrowser } from './browser.ts';
import { expectRefusal, fileWith, onObjects, writtenBy } from './setup.ts';
import { guardForAWhile, kafkaSet, openShop, SHOP_CONFIG } from './shop.ts';

const MARKUP = `</script></pre></option>"'><img src=x onerror="document.title='run'"><script>document.title='run'</script>&amp;`;
const VALUES = ['Desired: 3', '192.0.2.7', 'team-search', 'yesterday'];
const files = {};
let ns;

beforeAll(async () => {
  ns = await sandbox(sharedPlane());
  await openShop(ns);
  await guardForAWhile(ns);
  for (const [name, ...args] of [['shop'], ['values', '--values']]) {
    files[name] = join(ns.dir, `${name}.html`);
    await ns.cli(['report', '-c', fileWith(SHOP_CONFIG), '-o', files[name], ...args]);
  }

  const { metadata, ...set } = kafkaSet(`${MARKUP}-kafka`, MARKUP);
  const annotations = { [MARKUP]: MARKUP, 'kappnav.status.value': MARKUP + 'x'.repeat(400) };
  const keys = [{ key: MARKUP, value: MARKUP, writers: [MARKUP] }];
  const entries = [{ time: '2026-03-04T05:06:07Z', action: 'removed', object: MARKUP, uid: '', keys }];
  const objects = [
    writtenBy(MARKUP, { ...set, metadata: { ...metadata, namespace: MARKUP, annotations } }),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'annotation-guard-state', namespace: 'b' },
      data: { version: '1', journal: JSON.stringify({ entries }) },
    },
  ];
  files.markup = fileWith((await onObjects(['report', '--values'], objects)).stdout, 'markup.html');
});
afterAll(() => ns?.close());

test('no value is in the file, in a remedy or the timeline either, unless it is asked for', () => {
  const held = (file) => VALUES.filter((value) => readFileSync(file, 'utf8').includes(value));
  expect(held(files.shop)).toEqual([]);
  expect(held(files.values)).toEqual(VALUES);
});

test('a large report counts every object, lists the polluted first, and says what it left out', async () => {
  const quiet = Array.from({ length: 1200 }, (_, index) =>
    statefulSet(`quiet-${index}`, { annotations: { a: '' } }),
  );
  const { stdout } = await onObjects(['report'], [...quiet, statefulSet('last', { annotations: KAPPNAV })]);
  expect(stdout).toContain('1 of 1,201 objects is polluted');
  expect(stdout).toContain('Left out: 201 more objects');
  expect(stdout).toMatch(/<\/span>last<[^]*quiet-0</);
});

test('a file that cannot be written, or a format in place of a file, is one error', async () => {
  expectRefusal(await ns.cli(['report', '-o', 'json'], { cwd: ns.dir }), /-o names a file/);
  expectRefusal(await ns.cli(['report', '-o', join(ns.dir, 'absent', 'a.html')]), /cannot write .*a\.html/);
});

describe.skipIf(!CHROMIUM)('in Chromium', () => {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());

  /** Offline. `events` collects every error, and every request but the page's own. */
  async function open(file, options) {
    const page = await browser.newPage({ offline: true, ...options });
    page.setDefaultTimeout(90_000);
    const url = pathToFileURL(file).href;
    const events = [];
    page.on('request', (request) => request.url() === url || events.push(request.url()));
    page.on('console', (message) => events.push(message.text()));
    page.on('pageerror', (error) => events.push(error.message));
    await page.goto(url);
    const shown = (selector) => page.locator(`${selector}:visible`).allTextContents();
    return { page, events, shown };
  }

  test('the page works offline, and has a summary, writers, remedies and the timeline', async () => {
    const { page, events, shown } = await open(files.shop);
    expect(await shown('h1')).toEqual(['2 of 4 objects are polluted']);
    expect(await shown('.figure')).toEqual(['4', '2', '7', '2']);
    expect(
      await page.locator('#writers tr', { hasText: 'kAppNav' }).getByRole('button').allTextContents(),
    ).toEqual(['polluted 1', 'member 1']);
    expect(await shown('.remedy h3')).toEqual(['Strimzi', "Zalando's Postgres operator", 'Helm']);
    expect((await shown('.change h3')).sort()).toEqual([
      'StatefulSet.apps/events-kafka',
      'StatefulSet.apps/orders-db',
    ]);
    expect(events).toEqual([]);
  });

  test('search, verdict and writer narrow the objects, the remedies and the timeline', async () => {
    const { page, shown } = await open(files.shop);
    expect(await shown('#showing')).toEqual(['Showing 6 of 13 keys']);

    await page.getByRole('searchbox').fill('ORDERS cattle');
    expect(await shown('.name')).toEqual(['field.cattle.io/publicEndpoints']);
    expect(await shown('.remedy h3')).toEqual(["Zalando's Postgres operator"]);
    expect(await shown('.change h3')).toEqual(['StatefulSet.apps/orders-db']);

    await page.getByRole('searchbox').fill('no such key');
    expect(await shown('#no-match')).toHaveLength(1);
    await page.getByRole('button', { name: 'Show all' }).click();
    expect(await shown('.name')).toHaveLength(13);

    await page.getByLabel('Verdict', { exact: true }).selectOption('foreign');
    await page.getByLabel('Writer', { exact: true }).selectOption({ label: 'scanner' });
    expect(await shown('.name')).toEqual(['scanner.example.net/seen']);

    await page.getByRole('button', { name: 'member 1' }).click();
    expect(await shown('.object h3')).toEqual(['StatefulSet/cart']);
  });

  test('Copy puts a command on the clipboard', async () => {
    const { page, shown } = await open(files.shop, { permissions: ['clipboard-read', 'clipboard-write'] });
    await page.getByRole('button', { name: 'Copy' }).first().click();
    expect(await page.evaluate('navigator.clipboard.readText()')).toBe((await shown('pre'))[0]);
  });

  test('with scripts blocked, every key is shown and no dead filter', async () => {
    const { shown } = await open(files.shop, { javaScriptEnabled: false });
    expect([(await shown('.name')).length, await shown('#filters')]).toEqual([13, []]);
  });

  test('markup in names, keys, writers, values and the journal stays text, even without the content policy', async () => {
    const { page, events, shown } = await open(files.markup, { bypassCSP: true });
    expect([await page.locator('img').count(), await page.locator('script').count()]).toEqual([0, 1]);
    for (const place of [
      '.object h3',
      '.name',
      '.key .value',
      '#writers code',
      '.change h3',
      '.change .value',
    ])
      expect((await shown(place)).join(), place).toContain(MARKUP);
    expect((await shown('pre')).join()).toContain('</script></pre>');

    await page.getByLabel('Writer', { exact: true }).selectOption({ label: MARKUP });
    expect(await shown('.name')).toHaveLength(2);
    expect([await page.title(), events]).toEqual(['Annotations in standard input', []]);
  });

  test('it follows the dark and the light scheme, with readable text in both', async () => {
    const luminance = (colour) => {
      const [red, green, blue] = colour.match(/\d+/g).map((channel) => (channel / 255) ** 2.2);
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    for (const colorScheme of ['light', 'dark']) {
      const { page } = await open(files.shop, { colorScheme });
      const styles = (selector, property) =>
        page.evaluate(
          `[...document.querySelectorAll('${selector}')].map((each) => getComputedStyle(each).${property})`,
        );
      const [card] = (await styles('.card', 'backgroundColor')).map(luminance);
      expect(card > 0.5).toBe(colorScheme === 'light');
      for (const text of (await styles('h1, a, .muted, .badge, pre', 'color')).map(luminance))
        expect(Math.max(text / card, card / text)).toBeGreaterThan(4.5);
    }
  });

  test('at phone width nothing makes the page scroll sideways', async () => {
    for (const file of [files.values, files.markup]) {
      const { page } = await open(file, { viewport: { width: 320, height: 640 } });
      await page.getByRole('button', { name: 'Show all' }).click();
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
    }
  });
});
