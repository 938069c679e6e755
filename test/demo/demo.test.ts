import { mkdtempSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import {
  eventually,
  PROJECT,
  removeFolder,
  runOrFail,
  scratchFolder,
  startChild,
  waitFor,
} from '../support/index.ts';

/** In a process group of its own, which its children join, so that any survivor can be found. */
function startDemo() {
  const folder = scratchFolder();
  const temporary = mkdtempSync(join(folder, 'tmp-'));
  const env = { ...process.env, TMPDIR: temporary, TSX_DISABLE_CACHE: '1', KUBECONFIG: join(folder, 'none') };
  const child = startChild(process.execPath, ['--import', 'tsx', 'demo/main.ts'], {
    cwd: PROJECT,
    env,
    detached: true,
  });
  const demo = {
    child,
    output: '',
    files: () => readdirSync(temporary),
    async processes() {
      const rows = (await runOrFail('ps', ['-A', '-o', 'pgid=', '-o', 'stat=', '-o', 'args='])).split('\n');
      const members = rows
        .map((row) => row.trim().split(/\s+/))
        .filter(([group]) => Number(group) === child.pid);
      return members.filter(([, state]) => !state.startsWith('Z')).map((row) => row.slice(2).join(' '));
    },
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (demo.output += text));
  onTestFinished(async () => {
    if ((await demo.processes()).length > 0) process.kill(-child.pid, 'SIGKILL');
    removeFolder(folder);
  });
  return demo;
}

async function expectNothingLeft(demo) {
  await eventually(async () => expect(await demo.processes()).toEqual([]));
  expect(demo.files()).toEqual([]);
}

test('the demo finds and fixes the incident, removes, keeps, trips the breaker and prevents, and leaves nothing behind', async () => {
  const demo = startDemo();
  expect(await demo.child.exited, demo.output).toBe(0);
  const [, watched, fixed, polluted, cleaned, fought, prevented] = demo.output
    .split(/^\d\. /m)
    .map((act) => act.replace(/\s+/g, ' '));

  expect(watched).toMatch(/recreate field\.cattle\.io.* why Each time Rancher .*: \d+ recreations/);
  expect(prevented).toContain('0 changes, 0 fields at risk');
  const [kafka] = /events-kafka uid \w+ generation 1/.exec(polluted);
  expect(polluted).toContain(`${kafka} 3 kappnav.status keys`);
  expect(cleaned).toContain('system:serviceaccount:shop:annotation-guard');
  expect(cleaned).toContain(`${kafka} no kappnav.status keys`);
  expect(cleaned).toMatch(/orders uid \w+ generation 1 3 kappnav.status keys/);
  expect(fought).toMatch(/AnnotationFight: .*"controller" \(kAppNav\): it keeps coming back/);
  expect(fixed).toMatch(
    /\+ "field.cattle.io\/publicEndpoints".* Changed OperatorConfiguration.* 0 recreations/,
  );
  expect(prevented).toMatch(/PUT 200, with the warning: .*kappnav\.status/);
  expect(prevented).toMatch(/ 0 watch events, resourceVersion (\d+) before and \1 after/);
  expect(prevented).toContain(`${kafka} no kappnav.status keys`);
  expect(demo.output.split('\n').filter((line) => line.length > 100)).toEqual([]);
  await expectNothingLeft(demo);
});

// A terminal signals the whole group. Signalling the demo alone leaves all of the cleaning up to it.
test('an interrupted demo ends its control plane and its guard', async () => {
  const demo = startDemo();
  await waitFor(() => demo.output.includes('\n5. ') || demo.child.exitCode !== null, 150_000);
  const running = (await demo.processes()).join('\n');
  for (const program of ['etcd', 'kube-apiserver', 'annotation-guard.js'])
    expect(running, demo.output).toContain(program);

  demo.child.kill('SIGINT');
  expect(await demo.child.exited).toBe(130);
  await expectNothingLeft(demo);
});
