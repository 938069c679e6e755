import { test } from '../support/fixtures.ts';
import { history, polluteUntilRemoved, STATUS } from '../support/pollution.ts';

test.concurrent(
  'history gives the time, rule, writer and value, across a restart',
  async ({ ns, expect }) => {
    const first = await ns.startGuard();
    await polluteUntilRemoved(ns, 'one', { [STATUS]: 'a\u001b[31mb' });
    await first.stop();
    const second = await ns.startGuard();
    await polluteUntilRemoved(ns, 'two');
    await second.stop();

    expect((await history(ns)).entries.map(({ object }) => object)).toEqual([
      'StatefulSet.apps/one',
      'StatefulSet.apps/two',
    ]);
    expect((await history(ns, 'sts/one')).entries).toMatchObject([
      {
        action: 'removed',
        keys: [{ key: STATUS, value: 'a\u001b[31mb', rule: 'kappnav', writers: ['controller'] }],
      },
    ]);
    const { stdout } = await ns.cli(['history']);
    expect(stdout).toContain('rule kappnav, written by controller');
    expect(stdout).not.toContain('\u001b');
  },
);
