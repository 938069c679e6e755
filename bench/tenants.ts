// npm run bench:tenants [-- CASE...] [--heap MIB]. Memory is read from /proc, so it needs Linux.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { TENANTS } from '../test/namespaces/tenants.ts';
import { sandbox, startControlPlane, waitFor } from '../test/support/index.ts';
import { isClean, pollute } from '../test/support/pollution.ts';

const { values, positionals } = parseArgs({
  options: { heap: { type: 'string', default: '160' } },
  allowPositionals: true,
});
const PATIENCE = 60_000;

/** One shared guard, with a tenant that does its worst and a neighbour whose keys are timed meanwhile. */
async function measure(plane, { before, during, config, webhook, settle = 8000 }) {
  const [home, tenant, neighbour] = await Promise.all([1, 2, 3].map(() => sandbox(plane)));
  await before?.(tenant);
  const guard = await home[webhook ? 'startGuardWithWebhook' : 'startGuard']({
    config: { teamAllowlists: true, ...config },
    args: [`--namespaces=${tenant.name},${neighbour.name}`],
    env: { NODE_OPTIONS: `--max-old-space-size=${values.heap}` },
    ready: false,
    webhook: { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': tenant.name } } },
  });
  const worst = { ended: false, stall: 0, removal: 0, memory: 0 };
  void guard.exited.then(() => (worst.ended = true));
  let busy = true;
  const timing = async (figure, step) => {
    for (let round = 0; busy && !worst.ended; round++) {
      const startedAt = performance.now();
      await Promise.race([
        step(round).catch(() => undefined),
        guard.exited,
        sleep(PATIENCE, 0, { ref: false }),
      ]);
      worst[figure] = Math.max(worst[figure], Math.round(performance.now() - startedAt));
      await sleep(100);
    }
  };
  const probe = async () => {
    const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${guard.pid}/status`, 'utf8'))[1];
    worst.memory = Math.round(peak / 1024);
    await guard.probe('/healthz');
  };
  const clean = async (round) => {
    await pollute(neighbour, `db-${round}`);
    await waitFor(async () => worst.ended || (await isClean(neighbour, `db-${round}`)()), PATIENCE);
  };
  const watching = Promise.all([timing('stall', probe), timing('removal', clean)]);
  await guard.waitForLog({ event: 'ready' }, 5 * PATIENCE).catch(() => undefined);
  await during?.(tenant);
  await sleep(settle);
  busy = false;
  await watching;

  const firing = guard.logged(
    ({ status, event }) => status === 'firing' && /limit|blind|refused/.test(event),
  );
  const alertsIn = ({ name }) => [
    ...new Set(firing.filter((each) => each.namespace === name).map(({ event }) => event)),
  ];
  const result = { ...worst, tenant: alertsIn(tenant).join(), neighbour: alertsIn(neighbour).join() };
  await Promise.all([home, tenant, neighbour].map((each) => each.close()));
  return result;
}

for (const name of positionals.length > 0 ? positionals : Object.keys(TENANTS)) {
  const plane = await startControlPlane();
  try {
    console.log(name, JSON.stringify(await measure(plane, TENANTS[name])));
  } finally {
    await plane.stop();
  }
}
