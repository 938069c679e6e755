// npm run bench:watch [-- --objects N --rate N --minutes N --model]. Memory is read from /proc, so it needs Linux.
import { readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startControlPlane, waitFor } from '../test/support/index.ts';
import { spawnWatch } from '../test/watch/process.ts';
import { printTable } from './speed/statistics.ts';
import { change, FIGHTS } from './watch/load.ts';
import { modelServer, realServer } from './watch/servers.ts';

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: {
    objects: option('10000'),
    rate: option('100'),
    minutes: option('10'),
    model: { type: 'boolean' },
  },
});
const [size, rate, minutes] = [values.objects, values.rate, values.minutes].map(Number);
const MOST_IN_FLIGHT = 64;

const plane = await startControlPlane({ applicationCrd: false });
try {
  const server = await (values.model ? modelServer : realServer)(plane, size);
  const bytes = JSON.stringify(server.sample).length;
  const { gitVersion } = (await plane.api('GET', '/version')).body;
  console.log(
    `Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}, kube-apiserver ${gitVersion}`,
  );

  const launched = performance.now();
  const watch = await spawnWatch(['-A', '-o', 'json', '--kubeconfig', server.kubeconfig]);
  const { child } = watch;
  console.log(
    `${size} StatefulSets of ${bytes} bytes, listed in ${((performance.now() - launched) / 1000).toFixed(1)} s`,
  );

  const mebibytes = (field) =>
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) /
    1024;
  const cpuSeconds = () =>
    readFileSync(`/proc/${child.pid}/stat`, 'utf8')
      .split(' ')
      .slice(13, 15)
      .reduce((sum, ticks) => sum + ticks / 100, 0);
  const rows = [['0', 0, mebibytes('VmRSS'), mebibytes('VmHWM'), cpuSeconds()]];
  const started = performance.now();
  let [sent, stored] = [0, 0];
  while (rows.length <= minutes) {
    const elapsed = (performance.now() - started) / 1000;
    while (sent < elapsed * rate && sent - stored < MOST_IN_FLIGHT) {
      void server.write(change(sent++, size)).then(() => stored++);
    }
    if (elapsed >= rows.length * 60)
      rows.push([`${rows.length}`, stored, mebibytes('VmRSS'), mebibytes('VmHWM'), cpuSeconds()]);
    await sleep(10);
  }
  await waitFor(() => stored === sent);
  // The last events are still on their way.
  await sleep(3000);
  await watch.interrupt();
  server.close();

  printTable('watch -A', ['minute', 'writes so far', 'resident (MiB)', 'peak (MiB)', 'CPU (s)'], rows);
  const { risks, notes } = JSON.parse(watch.stdout);
  const rollouts = risks.reduce((sum, risk) => sum + risk.rollouts, 0);
  console.log(
    `\n${(rows.at(-1)[1] / minutes / 60).toFixed(1)} changes a second. ${risks.length} risks for ${FIGHTS} fights, with ${rollouts} of ${Math.ceil(sent / 10)} rollouts.`,
  );
  for (const note of notes) console.log(`note: ${note}`);
} finally {
  await plane.stop();
}
