/** Faults that would disturb other tests, on a control plane of their own. */
import { afterAll, beforeAll, test as base, expect } from 'vitest';
import {
  application,
  APPLICATION_CRD,
  eventually,
  inParallel,
  KAPPNAV,
  looseCrd,
  sandbox,
  startControlPlane,
  statefulSet,
} from '../support/index.ts';
import { compactEtcd, deleteCrd } from './cluster-faults.ts';
import { after, requestsTo } from './misbehaviour.ts';
import { expectUnready, firing, lostSight, outlastFreshness, resolved, setScene } from './scene.ts';

let plane;
// Without the watch cache, what etcd has compacted is gone for watches and pages too.
beforeAll(async () => (plane = await startControlPlane({ apiServerFlags: ['--watch-cache=false'] })));
afterAll(() => plane?.stop());

const test = base.extend({
  async scene({ task }, use) {
    const scene = await setScene(await sandbox(plane));
    await use(scene);
    if (task.result?.state === 'fail') console.error(scene.ns.guards[0]?.transcript());
    await scene.ns.close();
    scene.proxy.close();
  },
});

test('lives through a kill and a restart of the API server', async ({ scene }) => {
  const guard = await scene.start({ server: plane.server });
  await plane.killApiServer();
  await guard.waitForLog(firing('blind', /cannot reach the API server/));
  await expectUnready(guard, /StatefulSet: cannot reach the API server/);
  await plane.startApiServer();
  await scene.pollute('db');
  await scene.expectRecovery(guard);
  await guard.waitForLog(resolved('blind'));
});

test('lists again when etcd has compacted what its watch missed', async ({ scene }) => {
  const { ns, proxy } = scene;
  await ns.create(statefulSet('doomed', { annotations: { 'stranger.example.com/seen': 'yes' } }));
  await ns.annotate('StatefulSet', 'doomed', { 'stranger.example.com/seen': 'again' }, 'stranger');
  const guard = await scene.start();
  await guard.waitForLog({ ...firing('foreign'), object: /doomed$/ });
  const missEvents = async () => {
    await scene.pollute('db');
    await ns.delete('StatefulSet', 'doomed');
    await compactEtcd(plane);
  };
  proxy.inject(requestsTo('watch', 'statefulsets'), after(missEvents), 1);
  proxy.reset();
  await guard.waitForLog(lostSight(/too old/));
  await scene.expectRecovery(guard);
  await guard.waitForLog({ ...resolved('foreign'), object: /doomed$/ });
});

test('starts a paged list afresh when etcd compacts between its pages', async ({ scene }) => {
  const { ns, proxy } = scene;
  const names = Array.from({ length: 260 }, (_, index) => `filler-${index}`);
  await inParallel(names, 8, (name) => ns.create(statefulSet(name)));
  await scene.pollute('a-first-page');
  await scene.pollute('z-last-page');
  const compact = () => scene.pollute('between-pages').then(() => compactEtcd(plane));
  proxy.inject(({ query }) => 'continue' in query, after(compact), 1);
  const guard = await scene.start();
  await guard.waitForLog(lostSight(/continue parameter is too old/));
  await scene.expectRecovery(guard);
});

test('follows a guarded CRD that is added, deleted and added again', async ({ scene }) => {
  const { ns } = scene;
  const crd = looseCrd('faults.example.com', 'v1', 'Widget');
  const rules = [{ name: 'kappnav', keys: Object.keys(KAPPNAV), outside: 'applications' }];
  const guard = await scene.start({
    config: { kinds: ['StatefulSet', 'widgets.faults.example.com'], rules },
    ready: false,
  });

  for (const name of ['first', 'second']) {
    const absent = { event: 'watch-broken', msg: /no kind "widgets.faults.example.com". Install its CRD/ };
    await eventually(() => expect(guard.logged(absent)).toHaveLength(name === 'first' ? 1 : 2));
    await scene.expectRecovery(guard);
    await plane.installCrd(crd);
    await ns.create(
      { apiVersion: 'faults.example.com/v1', kind: 'Widget', metadata: { name }, spec: { size: 1 } },
      'operator',
    );
    await ns.annotate('Widget', name, KAPPNAV, 'kappnav');
    await eventually(async () => expect(await ns.annotations('Widget', name)).toEqual({}));
    await guard.waitForLog({ event: 'removing', object: `Widget.faults.example.com/${name}` });
    await deleteCrd(plane, crd);
  }
});

test('has no members while the Application CRD is gone, and has them as soon as it is back', async ({
  scene,
}) => {
  const guard = await scene.start();
  await deleteCrd(plane, APPLICATION_CRD);
  scene.expectRemoved('member', KAPPNAV);
  await scene.expectRecovery(guard);

  await plane.installCrd(APPLICATION_CRD);
  await scene.ns.create(application('shop', { app: 'shop' }));
  await outlastFreshness();
  await scene.addMember('joiner');
  await scene.expectRecovery(guard);
});
