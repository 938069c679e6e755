import { test } from '../support/fixtures.ts';
import { staysTrue, waitFor } from '../support/index.ts';
import { isClean, pollute } from '../support/pollution.ts';

test.concurrent('a pause holds without a restart and across one, until resume', async ({ ns, expect }) => {
  const first = await ns.startGuard();
  expect((await ns.cli(['pause', '--reason', 'an upgrade'])).code).toBe(0);
  await first.waitForLog({ event: 'paused', status: 'firing', msg: /paused it. Reason: an upgrade/ });
  expect(JSON.parse((await ns.cli(['status', '-o', 'json'])).stdout).namespaces).toMatchObject([
    { pausedBy: expect.stringMatching(/^admin$|local account/), pauseReason: 'an upgrade' },
  ]);
  await pollute(ns, 'db');
  expect((await first.waitForLog({ event: 'polluted' })).msg).toContain('paused');
  await first.kill();

  const second = await ns.startGuard();
  await second.waitForLog({ event: 'polluted' });
  await staysTrue(async () => !(await isClean(ns, 'db')()), 1000);
  expect((await ns.cli(['resume'])).code).toBe(0);
  await waitFor(isClean(ns, 'db'));
  await second.waitForLog({ event: 'paused', status: 'resolved' });
});

test.concurrent('a pause with --for ends by itself, and not before', async ({ ns, expect }) => {
  await pollute(ns, 'db');
  const until = /until (\S+Z)/.exec((await ns.cli(['pause', '--for', '6s'])).stdout)[1];
  const guard = await ns.startGuard();
  const { time } = await guard.waitForLog({ event: 'removing' });
  expect(Date.parse(time)).toBeGreaterThanOrEqual(Date.parse(until));
  await waitFor(isClean(ns, 'db'));
});
