import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CHROMIUM, launchBrowser } from '../../test/inspect/browser.ts';
import { runCli, scratchFolder } from '../../test/support/index.ts';
import { savedObjects } from './saved-objects.ts';
import { median, printTable } from './statistics.ts';

const OBJECTS = 10_000;
const CHANGES = [
  ['Choose a risk', 'status', 'recreate'],
  ['Choose a namespace too', 'namespace', 'team-7'],
  ['Search outside both', 'search', 'db-9998'],
  ['Clear the search', 'search', ''],
  ['Clear the namespace', 'namespace', ''],
  ['Clear the risk', 'status', ''],
  ['Type a letter that all have', 'search', 'd'],
];

/** Runs in the page: milliseconds from the input event until the next frame has been drawn. */
async function answerTime([name, value]) {
  const control = document.querySelector(`#filters [name="${name}"]`);
  control.value = value;
  const started = performance.now();
  control.dispatchEvent(new Event('input', { bubbles: true }));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - started;
}

/** Milliseconds of CPU that the page's thread has used. */
async function cpuTime(session) {
  const { metrics } = await session.send('Performance.getMetrics');
  return 1000 * metrics.find(({ name }) => name === 'TaskDuration').value;
}

/** How long the report's filters take in Chromium, with every object polluted. */
export async function reportCosts(rounds) {
  if (!CHROMIUM) return;
  const [saved, file] = ['saved.json', 'report.html'].map((name) => join(scratchFolder(), name));
  writeFileSync(saved, JSON.stringify(savedObjects(OBJECTS, { pollutedEvery: 1 })));
  const { code, stderr } = await runCli(['report', '-f', saved, '-o', file]);
  if (code !== 0) throw new Error(stderr);

  const browser = await launchBrowser();
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const page = await browser.newPage();
    const session = await page.context().newCDPSession(page);
    await session.send('Performance.enable', { timeDomain: 'threadTicks' });
    const started = performance.now();
    await page.goto(pathToFileURL(file).href, { timeout: 0 });
    const row = [{ time: performance.now() - started, cpu: await cpuTime(session) }];
    await page.locator('#filters').scrollIntoViewIfNeeded();
    for (const [, ...change] of CHANGES) {
      const before = await cpuTime(session);
      row.push({ time: await page.evaluate(answerTime, change), cpu: (await cpuTime(session)) - before });
    }
    if ((await page.locator('#showing').textContent()) !== '10,000 of 10,000 objects: "d"')
      throw new Error('The page did not filter.');
    times.push(row);
    await page.close();
  }
  printTable(
    `A report of ${OBJECTS} objects, ${(statSync(file).size / 2 ** 20).toFixed(0)} MiB, in Chromium ${browser.version()}, ${rounds} rounds`,
    ['', 'median (ms)', 'slowest (ms)', 'CPU, median (ms)'],
    ['Open the page', ...CHANGES.map(([label]) => label)].map((label, step) => {
      const each = times.map((row) => row[step].time);
      return [label, median(each), Math.max(...each), median(times.map((row) => row[step].cpu))];
    }),
  );
  await browser.close();
}
