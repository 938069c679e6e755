/** The setting of every fault test, and what must hold after every fault. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { test as base } from '../support/fixtures.ts';
import { application, eventually, KAPPNAV, statefulSet } from '../support/index.ts';
import { startProxy } from './proxy.ts';

const BYSTANDER = { 'team.example.com/allowed-addresses': '10.0.0.0/8' };

/** A namespace with an Application and a member of it, and a proxy for the guard's link. */
export async function setScene(ns) {
  const proxy = await startProxy(ns.plane);
  const strays = new Map();
  const members = new Set();

  const scene = {
    ns,
    proxy,
    start: (options) => ns.startGuard({ server: proxy.url, ...options }),

    /** Creates an object outside the Application, and lets kAppNav annotate it. */
    async pollute(name, annotations = KAPPNAV, labels = {}) {
      await ns.create(statefulSet(name, { labels }), 'operator');
      await ns.annotate('StatefulSet', name, BYSTANDER, 'team');
      strays.set(name, annotations);
      return ns.annotate('StatefulSet', name, annotations, 'kappnav');
    },

    /** From now on, the object must keep kAppNav's keys. */
    expectKept(name) {
      strays.delete(name);
      members.add(name);
    },

    expectRemoved(name, values) {
      members.delete(name);
      strays.set(name, values);
    },
    forget: (name) => strays.delete(name),

    async addMember(name) {
      await scene.pollute(name, KAPPNAV, { app: 'shop' });
      scene.expectKept(name);
    },

    cleaned: (name) =>
      eventually(async () => expect(await ns.annotations('StatefulSet', name)).toEqual(BYSTANDER), 90_000),

    isPolluted: async (name) => 'kappnav.status.value' in (await ns.annotations('StatefulSet', name)),

    /** The guard has caught up, still works, has removed nothing else, and has logged each value that it removed. */
    async expectRecovery(guard, { ready = true } = {}) {
      for (const name of strays.keys()) await scene.cleaned(name);
      const newcomer = `newcomer-${strays.size}`;
      await scene.pollute(newcomer);
      await scene.cleaned(newcomer);
      if (ready)
        await eventually(async () => expect(await guard.probe('/readyz')).toMatchObject({ status: 200 }));
      expect(guard.stderr).toBe('');

      for (const name of members)
        expect(await ns.annotations('StatefulSet', name)).toEqual({ ...BYSTANDER, ...KAPPNAV });
      await eventually(() => {
        for (const [name, values] of strays) expect(loggedValues(ns, name)).toEqual(values);
      });
    },
  };

  await ns.create(application('shop', { app: 'shop' }));
  await scene.addMember('member');
  return scene;
}

function loggedValues({ guards }, name) {
  const lines = guards.flatMap((guard) =>
    guard.logged({ event: 'removing', object: `StatefulSet.apps/${name}` }),
  );
  return Object.fromEntries(
    lines.flatMap(({ annotations }) => annotations.map(({ key, value }) => [key, value])),
  );
}

export const test = base.extend({
  async scene({ ns }, use) {
    const scene = await setScene(ns);
    await use(scene);
    scene.proxy.close();
  },
});

/** For one second after it has read the Applications, the guard may act on what it read. */
export const outlastFreshness = () => sleep(1100);

export const lostSight = (msg: RegExp, source = 'StatefulSet') => ({ event: 'watch-broken', source, msg });
export const firing = (event: string, msg = /./) => ({ event, status: 'firing', msg });
export const resolved = (event: string) => ({ event, status: 'resolved' });

export async function expectUnready(guard, cause: RegExp) {
  await eventually(async () =>
    expect(await guard.probe('/readyz')).toEqual({ status: 503, body: expect.stringMatching(cause) }),
  );
  expect((await guard.probe('/healthz')).status).toBe(200);
}
