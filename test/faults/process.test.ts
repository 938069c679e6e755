import { describe, expect } from 'vitest';
import { consistently, eventually, inParallel, KAPPNAV, waitFor } from '../support/index.ts';
import { STATE } from './cluster-faults.ts';
import { realPatches, requestsTo } from './misbehaviour.ts';
import { firing, resolved, test } from './scene.ts';

const LEADER_ELECT = { args: ['--leader-elect'] };

async function journaled(ns) {
  const journal = JSON.parse((await ns.get('ConfigMap', STATE))?.data?.journal ?? '{"entries":[]}');
  return journal.entries.map(({ object }) => object.split('/')[1]);
}

async function startAndStore(scene) {
  const guard = await scene.start();
  await scene.pollute('first');
  await waitFor(async () => (await journaled(scene.ns)).includes('first'));
  return guard;
}

describe.concurrent('a faulty process', () => {
  test('a frozen leader that wakes without its Lease writes nothing, and can lead again', async ({
    scene,
  }) => {
    const { ns, proxy } = scene;
    const sleeper = await scene.start(LEADER_ELECT);
    await sleeper.waitForLog({ event: 'leading' });
    const successor = await ns.startGuard({ ...LEADER_ELECT, grant: false });
    sleeper.signal('SIGSTOP');
    // The event waits in the frozen process's socket, and is the first thing that it reads.
    await scene.pollute('db');
    await successor.waitForLog({ event: 'leading' });
    await scene.cleaned('db');

    const [requests, lines] = [proxy.requests.length, sleeper.log.length];
    sleeper.signal('SIGCONT');
    await waitFor(() => sleeper.log.slice(lines).some(({ event }) => event === 'standby'));
    await scene.expectRecovery(successor);
    expect(proxy.requests.slice(requests).filter(requestsTo('patch'))).toEqual([]);

    expect(await successor.stop()).toBe(0);
    await scene.expectRecovery(sleeper);
  });

  test('a SIGKILL in the middle of a sweep loses no value, and the next process finishes it', async ({
    scene,
  }) => {
    const names = Array.from({ length: 50 }, (_, index) => `db-${index}`);
    await inParallel(names, 8, (name) => scene.pollute(name, { ...KAPPNAV, 'kappnav.status.value': name }));
    let patches = 0;
    const killSender = async ({ forward }) => {
      await scene.ns.guards[0].kill();
      await forward();
    };
    scene.proxy.inject((request) => realPatches(request) && ++patches === 10, killSender);
    const victim = await scene.start({ ready: false });
    expect(await victim.exited).toBe('SIGKILL');
    const polluted = await inParallel(names, 8, scene.isPolluted);
    expect(polluted).toContain(true);
    await scene.expectRecovery(await scene.start({ grant: false }));
  });

  test('a SIGTERM waits for the patch in flight, journals it, and exits 0', async ({ scene }) => {
    const guard = await scene.start();
    const stopSender = async ({ forward }) => {
      guard.signal('SIGTERM');
      await waitFor(async () => (await guard.probe('/readyz')).body.includes('stopping'));
      await forward();
    };
    scene.proxy.inject(realPatches, stopSender, 1);
    await scene.pollute('db');
    expect(await guard.exited).toBe(0);
    expect(await scene.isPolluted('db')).toBe(false);
    expect(await journaled(scene.ns)).toEqual(['db']);
  });
});

describe.concurrent('the state ConfigMap', () => {
  test('is left as it is when damaged, also after a restart, and removals wait', async ({ scene }) => {
    const { ns } = scene;
    const first = await startAndStore(scene);
    const { data } = await ns.patch('ConfigMap', STATE, { data: { breaker: '[{"obj' } });
    const complaint = firing('state-unsaved', /is damaged: "breaker" is not JSON.*kubectl delete configmap/);
    await first.waitForLog(complaint);
    await scene.pollute('db');
    expect(await first.stop()).toBe(0);

    const second = await scene.start({ grant: false });
    await second.waitForLog(complaint);
    await consistently(async () => expect((await ns.get('ConfigMap', STATE)).data).toEqual(data), 2500);
    expect(await scene.isPolluted('db')).toBe(true);
    await ns.delete('ConfigMap', STATE);
    await second.waitForLog(resolved('state-unsaved'));
    await scene.expectRecovery(second);
    await eventually(async () => expect(await journaled(ns)).toContain('db'));
  });

  test('is written again from memory when deleted', async ({ scene }) => {
    const guard = await startAndStore(scene);
    // Another object shows that the namespace is the same.
    await scene.ns.delete('StatefulSet', 'first');
    scene.forget('first');
    await scene.ns.delete('ConfigMap', STATE);
    await guard.waitForLog({ msg: /annotation-guard-state was deleted/ });
    await eventually(async () => expect(await journaled(scene.ns)).toEqual(['first']));
    await scene.expectRecovery(guard);
  });

  test('holds up removals while someone has filled it', async ({ scene }) => {
    const { ns } = scene;
    const guard = await startAndStore(scene);
    const used = Buffer.byteLength(Object.values((await ns.get('ConfigMap', STATE)).data).join(''));
    await ns.patch('ConfigMap', STATE, { data: { ballast: 'x'.repeat(2 ** 20 - used - 10) } });
    await scene.pollute('db');
    await guard.waitForLog(firing('state-unsaved', /too long/i));
    expect(await scene.isPolluted('db')).toBe(true);
    await ns.patch('ConfigMap', STATE, { data: { ballast: null } });
    await guard.waitForLog(resolved('state-unsaved'));
    await scene.expectRecovery(guard);
    await eventually(async () => expect(await journaled(ns)).toEqual(['first', 'db', 'newcomer-2']));
  });
});
