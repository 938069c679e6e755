import { setTimeout as sleep } from 'node:timers/promises';
import { application, waitFor } from '../../test/support/index.ts';
import { median } from './statistics.ts';

async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

async function scan({ ns }) {
  const { code, stderr } = await ns.cli(['scan', '-o', 'json']);
  if (code !== 1) throw new Error(`scan exited with ${code}: ${stderr}`);
}

/** Each round has a new guard, since a condition ends later than its cause. */
async function judgeAgain({ ns, names }) {
  await ns.create(application('everything', {}));
  const guard = await ns.startGuard({ args: ['--dry-run'] });
  await sleep(2000);
  const line = `annotation_guard_conditions{type="polluted"} ${names.length}\n`;
  const time = await seconds(async () => {
    await ns.patch('Application', 'everything', { spec: { selector: { matchLabels: { app: 'none' } } } });
    await waitFor(async () => (await guard.probe('/metrics')).body.includes(line));
  });
  await guard.stop();
  await ns.delete('Application', 'everything');
  return time;
}

/** Seconds for a scan, and for judging every object again after an Application changes. */
export async function readingCosts(stage) {
  await stage.polluteAll();
  const [scans, judgings] = [[], []];
  while (scans.length < 3) {
    scans.push(await seconds(() => scan(stage)));
    judgings.push(await judgeAgain(stage));
  }
  return { scan: median(scans), judgingAgain: median(judgings) };
}
