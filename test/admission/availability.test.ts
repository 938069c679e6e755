import { once } from 'node:events';
import { request } from 'node:https';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { test } from '../support/fixtures.ts';
import { consistently, KAPPNAV, statefulSet, waitFor } from '../support/index.ts';
import { review } from './reviews.ts';

const KEY = 'scanner.example.net/seen';
const EVERYWHERE = { keys: [KEY] };

const admitted = async (ns, annotations) =>
  (await ns.annotate('StatefulSet', 'db', annotations, 'tool')).metadata.annotations ?? {};

test.concurrent(
  'without Applications it stays ready, judges what it can, and raises blind',
  async ({ ns, expect }) => {
    await ns.grant({ rules: [EVERYWHERE] });
    const config = { rules: [EVERYWHERE, { keys: ['kappnav.*'], outside: 'applications' }] };
    const guard = await ns.startGuardWithWebhook({ config, grant: false, ready: false });
    await guard.waitForLog({ event: 'blind', msg: /Applications/ });
    expect((await guard.probe('/readyz')).status).toBe(200);
    await ns.create(statefulSet('db'), 'operator');
    expect(await admitted(ns, { ...KAPPNAV, [KEY]: 'x' })).toEqual(KAPPNAV);
  },
);

test.concurrent(
  'without the Lease it stays ready, goes on preventing, and raises blind',
  async ({ ns, expect }) => {
    const guard = await ns.startGuardWithWebhook({ args: ['--leader-elect'] });
    const { rules } = await ns.get('Role', 'annotation-guard');
    await ns.patch('Role', 'annotation-guard', {
      rules: rules.filter(({ resources }) => resources[0] !== 'leases'),
    });
    await guard.waitForLog({ event: 'blind', msg: /Lease/ });
    await waitFor(() => guard.logged({ event: 'standby' }).length === 2);
    expect((await guard.probe('/readyz')).status).toBe(200);
    await ns.create(statefulSet('db'), 'operator');
    expect(await admitted(ns, KAPPNAV)).toEqual({});
  },
);

test.concurrent('without its pause switch it can judge nothing, and is not ready', async ({ ns, expect }) => {
  const guard = await ns.startGuardWithWebhook({ grant: false, ready: false });
  await guard.waitForLog({ event: 'blind', msg: /annotation-guard-control/ });
  expect((await guard.probe('/readyz')).status).toBe(503);
});

test.concurrent(
  'after SIGTERM it goes on preventing for a while, and answers a review that is open at the end',
  async ({ ns, expect }) => {
    const guard = await ns.startGuardWithWebhook();
    await ns.create(statefulSet('db'), 'operator');
    const target = { host: '127.0.0.1', port: guard.webhookPort };
    const open = request({
      ...target,
      path: '/mutate',
      method: 'POST',
      ca: atob(guard.tls.caBundle),
      agent: false,
    });
    const answered = once(open, 'response');
    const body = JSON.stringify(review(ns));
    open.write(body.slice(0, 10));

    guard.signal('SIGTERM');
    await waitFor(async () => (await guard.probe('/readyz')).body.includes('stopping'));
    await consistently(async () => expect(await admitted(ns, KAPPNAV)).toEqual({}), 1000);
    const headers = { connection: 'keep-alive' };
    const late = request({ ...target, ca: atob(guard.tls.caBundle), agent: false, headers }).end();
    expect((await once(late, 'response'))[0].resume().headers.connection).toBe('close');

    await waitFor(() => {
      const probe = connect(target);
      return once(probe, 'connect').then(
        () => !probe.destroy(),
        () => true,
      );
    });
    open.end(body.slice(10));
    expect((await json((await answered)[0])).response).toMatchObject({
      allowed: true,
      patchType: 'JSONPatch',
    });
    expect(await guard.exited).toBe(0);
    expect(guard.logged({ event: 'stop-incomplete' })).toEqual([]);
  },
);
