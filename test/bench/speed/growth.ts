import { setTimeout as sleep } from 'node:timers/promises';
import { application } from '../../support/index.ts';
import { median } from './statistics.ts';

async function timed(rounds, work) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const started = performance.now();
    await work(round);
    times.push((performance.now() - started) / 1000);
  }
  return median(times);
}

/** Seconds for a scan, and for judging every object again after an Application comes or goes. */
export async function readingCosts(stage) {
  const { ns, names } = stage;
  await stage.polluteAll();
  const scan = await timed(3, async () => {
    const { code, stderr } = await ns.cli(['scan', '-o', 'json']);
    if (code !== 1) throw new Error(`scan exited with ${code}: ${stderr}`);
  });

  const guard = await ns.startGuard({ args: ['--dry-run'] });
  const reports = async (amount) => {
    const line = `annotation_guard_conditions{type="polluted"} ${amount}\n`;
    while (!(await guard.probe('/metrics')).body.includes(line)) await sleep(10);
  };
  await reports(names.length);
  const judgingAgain = await timed(3, async () => {
    await ns.create(application('everything', {}));
    await reports(0);
    await ns.delete('Application', 'everything');
    await reports(names.length);
  });
  await guard.stop();
  return { scan, judgingAgain: judgingAgain / 2 };
}
