import { describe, expect } from 'vitest';
import { JOURNAL_PAGES } from '../../src/state/journal-pages.ts';
import { after, realPatches, refuse, requestsTo } from '../faults/misbehaviour.ts';
import { startProxy } from '../faults/proxy.ts';
import { firing, resolved, test } from '../faults/scene.ts';
import { removal, storeState } from '../operations/installs.ts';
import { bodyOrFail, eventually, inParallel, sandbox, statefulSet, waitFor } from '../support/index.ts';
import {
  configMap,
  history,
  isClean,
  pollute,
  polluteUntilRemoved,
  STATE,
  STATUS,
} from '../support/pollution.ts';

const namesUpTo = (length) => Array.from({ length }, (_, index) => `db-${index}`);
const undo = (ns, ...args) => ns.cli(['undo', '--since', '1h', ...args]);
const valueOn = async (ns, name) => (await ns.annotations('StatefulSet', name))[STATUS];
const createAll = (ns, names, valueOf) =>
  inParallel(names, 8, (name) => ns.create(statefulSet(name, { annotations: { [STATUS]: valueOf(name) } })));
const removedCount = (guard, amount) => waitFor(() => guard.logged({ event: 'removed' }).length >= amount);

/** Takes the right to the journal's pages out of the guard's Role, which leaves that of release 0.1.0. */
async function grantReleasedRole(ns) {
  await ns.grant();
  const path = `/apis/rbac.authorization.k8s.io/v1/namespaces/${ns.name}/roles/annotation-guard`;
  const role = bodyOrFail(await ns.plane.api('GET', path));
  const rules = role.rules.filter(({ resourceNames }) => !resourceNames?.includes(JOURNAL_PAGES[0]));
  bodyOrFail(await ns.plane.api('PUT', path, { ...role, rules }));
}

describe.concurrent('the journal is written first', () => {
  test('so undo after a kill in a sweep puts back each last value', async ({ scene }) => {
    const { ns, proxy } = scene;
    const names = namesUpTo(30);
    await storeState(ns, {
      journal: { entries: names.map((name) => removal(name, { [STATUS]: 'old' }, { age: 1000 })) },
    });
    await createAll(ns, names, (name) => name);
    let patches = 0;
    proxy.inject(
      (request) => realPatches(request) && ++patches === 20,
      after(() => ns.guards[0].kill()),
    );
    await (
      await scene.start({ ready: false })
    ).exited;
    await waitFor(async () => (await inParallel(names, 8, (name) => valueOn(ns, name))).includes(undefined));

    expect(await undo(ns)).toMatchObject({ code: 0, stderr: '' });
    // The patch that killed its sender may have landed after that.
    await undo(ns);
    expect(await inParallel(names, 8, (name) => valueOn(ns, name))).toEqual(names);
  });

  test('and history calls a removal done only once a guard has seen that it landed', async ({ scene }) => {
    const { ns, proxy } = scene;
    const guard = await scene.start();
    await polluteUntilRemoved(ns, 'first');
    proxy.inject(
      (request) => realPatches(request) && request.path.includes('/held'),
      () => undefined,
    );
    proxy.inject(
      (request) => realPatches(request) && request.path.includes('/landed'),
      ({ ask }) => ask(),
    );
    await Promise.all([pollute(ns, 'held'), polluteUntilRemoved(ns, 'landed')]);
    await waitFor(() => proxy.requests.filter(realPatches).length === 3);
    await guard.kill();
    const objectsIn = (entries = []) =>
      entries.map(({ object }) => object.split('/')[1]).filter((name) => name !== 'first');
    const before = await history(ns);
    expect([objectsIn(before.entries), objectsIn(before.unconfirmed).sort()]).toEqual([
      [],
      ['held', 'landed'],
    ]);

    await ns.cli(['pause']);
    await scene.start({ grant: false });
    await eventually(async () => expect(objectsIn((await history(ns)).entries)).toEqual(['landed']));
  });

  test('and a patch that is refused leaves nothing in it', async ({ scene }) => {
    scene.proxy.inject(realPatches, refuse(422));
    await scene.pollute('db');
    const guard = await scene.start();
    await guard.waitForLog(firing('patch-failed'));
    await guard.stop();
    expect(await history(scene.ns)).toEqual({ entries: [], dropped: 0 });
  });

  test('and no patch is sent while it cannot be, unless the value is already there', async ({ scene }) => {
    const { ns, proxy } = scene;
    const guard = await scene.start();
    await polluteUntilRemoved(ns, 'fight');
    await removedCount(guard, 1);
    const stateWrites = (request) => requestsTo('patch', 'configmaps')(request);
    const fault = proxy.inject(stateWrites, refuse(403));
    await polluteUntilRemoved(ns, 'fight');

    await scene.pollute('db');
    await guard.waitForLog({ ...firing('state-unsaved'), next: /Removals wait/ });
    await waitFor(() => fault.hits() >= 4);
    expect(await scene.isPolluted('db')).toBe(true);
    fault.lift();
    await scene.cleaned('db');
    await guard.waitForLog(resolved('state-unsaved'));
  });

  test('and a policy that refuses a value raises one alert, which does not quote it', async ({ scene }) => {
    const { ns } = scene;
    const guard = await scene.start();
    const group = '/apis/admissionregistration.k8s.io/v1';
    const metadata = { name: ns.name };
    const expression = '!has(object.data) || !object.data.exists(key, object.data[key].contains("hunter2"))';
    const policy = {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': ns.name } },
        resourceRules: [
          { apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] },
        ],
      },
      validations: [{ expression, message: 'it holds hunter2' }],
    };
    const binding = { policyName: ns.name, validationActions: ['Deny'] };
    bodyOrFail(
      await ns.plane.api('POST', `${group}/validatingadmissionpolicies`, { metadata, spec: policy }),
    );
    bodyOrFail(
      await ns.plane.api('POST', `${group}/validatingadmissionpolicybindings`, { metadata, spec: binding }),
    );
    const secret = { metadata: { name: 'secret' }, data: { a: 'hunter2' } };
    await waitFor(
      async () => (await ns.plane.api('POST', `${ns.path('ConfigMap')}?dryRun=All`, secret)).status === 422,
    );

    await pollute(ns, 'db', { [STATUS]: 'hunter2' });
    await guard.waitForLog({ event: 'state-refused', msg: /hunter2/ });
    await polluteUntilRemoved(ns, 'other');
    expect(guard.logged({ event: 'state-unsaved' })).toMatchObject([
      { status: 'firing', msg: expect.not.stringContaining('hunter2') },
    ]);
    await ns.plane.api('DELETE', `${group}/validatingadmissionpolicybindings/${ns.name}`);
    await waitFor(isClean(ns, 'db'));
    await guard.waitForLog(resolved('state-unsaved'));
  });
});

describe.concurrent('the journal is kept whole', () => {
  test('with many keys on one object, and a value that JSON spells in over 1 MiB', async ({ ns }) => {
    const many = Object.fromEntries(
      namesUpTo(100).map((name) => [`example.com/${name}`, name.padEnd(900, '.')]),
    );
    const large = { 'example.com/large': '\u0001'.repeat(250_000) };
    await pollute(ns, 'many', many);
    await pollute(ns, 'large', large);
    const guard = await ns.startGuard({ config: { rules: [{ name: 'all', keys: ['example.com/*'] }] } });
    await removedCount(guard, 2);
    await guard.kill();
    for (const name of ['many', 'large']) expect((await ns.cli(['undo', `sts/${name}`])).code).toBe(0);
    expect([
      await ns.annotations('StatefulSet', 'many'),
      await ns.annotations('StatefulSet', 'large'),
    ]).toEqual([many, large]);
  });

  test('in a sweep, with few writes, and undo says so if a page is gone', async ({ scene }) => {
    const { ns, proxy } = scene;
    const names = namesUpTo(150);
    await createAll(ns, names, (name) => name.padEnd(2000));
    const guard = await scene.start();
    await removedCount(guard, names.length);
    await guard.stop();
    expect(proxy.requests.filter(requestsTo('patch', 'configmaps')).length).toBeLessThan(names.length / 3);
    const { entries, dropped } = await history(ns);
    expect([entries.length, dropped]).toEqual([names.length, 0]);
    expect(JSON.parse((await ns.cli(['explain', 'sts/db-0', '-o', 'json'])).stdout).history).toHaveLength(1);

    await ns.delete('ConfigMap', JOURNAL_PAGES[0]);
    const gone = { code: 2, stderr: expect.stringContaining(`${JOURNAL_PAGES[0]} is gone`) };
    expect([await undo(ns, '--dry-run'), await ns.cli(['history'])]).toMatchObject([gone, gone]);
  });

  test('with the removals that land while a page is written, and the guard is stopping', async ({
    scene,
  }) => {
    const { ns, proxy } = scene;
    const guard = await scene.start();
    let release;
    const isPageWrite = (request) =>
      requestsTo('patch', 'configmaps')(request) && request.name === JOURNAL_PAGES[0];
    await polluteUntilRemoved(ns, 'repeated');
    proxy.inject(isPageWrite, async ({ forward }) => {
      await (release ? undefined : new Promise((resolve) => (release = resolve)));
      await forward();
    });
    await polluteUntilRemoved(ns, 'large', { [STATUS]: 'x'.repeat(20_000) });
    await waitFor(() => release);
    await polluteUntilRemoved(ns, 'repeated');
    await removedCount(guard, 3);
    const stopping = guard.stop();
    await waitFor(async () => (await guard.probe('/readyz')).body.includes('stopping'));
    release();
    await stopping;
    expect((await history(ns)).entries).toHaveLength(3);
  });

  test('or undo says that it is not, when its head was deleted with the guard down', async ({ ns }) => {
    const first = await ns.startGuard();
    await polluteUntilRemoved(ns, 'db', { [STATUS]: 'older'.padEnd(20_000) });
    await polluteUntilRemoved(ns, 'db', { [STATUS]: 'newer' });
    await first.stop();
    await ns.delete('ConfigMap', STATE);
    const undone = () => ns.cli(['undo', 'sts/db', '--key', STATUS, '--dry-run']);
    expect(await undone()).toMatchObject({ code: 2, stderr: expect.stringContaining(`${STATE} is gone`) });
    await ns.startGuard({ grant: false });
    await waitFor(async () => (await ns.get('ConfigMap', STATE))?.data);
    expect(await undone()).toMatchObject({ code: 2, stderr: expect.stringContaining('has dropped entries') });
  });

  test('under the released Role, where removals wait once the state is full', async ({ ns }) => {
    const names = namesUpTo(30);
    await createAll(ns, names, (name) => name.padEnd(10_000));
    await grantReleasedRole(ns);
    const guard = await ns.startGuard({ grant: false });
    await guard.waitForLog(firing('state-unsaved', /journal is full.*annotation-guard rbac/));
    await removedCount(guard, 25);
    expect((await inParallel(names, 8, (name) => valueOn(ns, name))).filter(Boolean).length).toBeGreaterThan(
      2,
    );
    expect((await ns.cli(['status'])).stdout).toContain('the journal is full');

    await ns.grant();
    await guard.waitForLog(resolved('state-unsaved'));
    await removedCount(guard, names.length);
    await guard.kill();
    expect((await undo(ns)).code).toBe(0);
    expect((await inParallel(names, 8, (name) => valueOn(ns, name))).map((value) => value.trim())).toEqual(
      names,
    );
  });

  test('when no page takes more, and removals go on once one is deleted', async ({ ns }) => {
    const names = namesUpTo(30);
    await createAll(ns, names, (name) => name.padEnd(10_000));
    await inParallel(JOURNAL_PAGES, 8, (name) => ns.create(configMap(name, { version: '99' })));
    const guard = await ns.startGuard();
    await guard.waitForLog(firing('state-unsaved', /all 32 of its pages are in use/));
    expect((await ns.cli(['status'])).stdout).toMatch(/delete\s+some\s+of\s+the\s+ConfigMaps/);
    await ns.delete('ConfigMap', JOURNAL_PAGES[3]);
    await removedCount(guard, names.length);
  });

  test('also when its head is deleted after the only object was recreated', async ({
    ns,
    onTestFinished,
  }) => {
    const proxy = await startProxy(ns.plane);
    onTestFinished(proxy.close);
    const guard = await ns.startGuard({ server: proxy.url });
    await polluteUntilRemoved(ns, 'db');
    await waitFor(async () => (await history(ns)).entries.length === 1);
    let isConfirmed = false;
    proxy.inject(requestsTo('patch', 'configmaps'), async ({ forward }) => {
      await forward();
      isConfirmed = true;
    });
    await ns.delete('StatefulSet', 'db');
    await ns.create(statefulSet('db'), 'operator');
    await waitFor(() => isConfirmed);
    await ns.delete('ConfigMap', STATE);
    await guard.waitForLog({ event: 'state-deleted' });
    await waitFor(async () => (await history(ns)).entries.length === 1);
  });

  test("and a guard in audit mode that looks for it leaves the other guard's state alone", async ({
    ns,
    onTestFinished,
  }) => {
    const proxy = await startProxy(ns.plane);
    onTestFinished(proxy.close);
    await storeState(ns, { journal: { entries: [removal('db', { [STATUS]: 'x' })] } });
    const auditor = await ns.startGuard({ config: { mode: 'audit' }, server: proxy.url });
    const overwritten = JSON.stringify([{ object: 'StatefulSet.apps/other', uid: 'u', keys: ['a'] }]);
    await ns.patch('ConfigMap', STATE, { data: { overwritten } });
    await ns.create(statefulSet('db'), 'operator');
    await waitFor(() =>
      proxy.requests.some((each) => requestsTo('patch', 'configmaps')(each) && each.body.includes('journal')),
    );
    await auditor.stop();
    expect((await ns.get('ConfigMap', STATE)).data.overwritten).toBe(overwritten);
  });

  test('but a namespace that is made again does not get the old one', async ({ ns }) => {
    const { plane } = ns;
    const tenant = await sandbox(plane);
    const args = [`--namespaces=${tenant.name}`];
    const guard = await ns.startGuard({ args });
    await polluteUntilRemoved(tenant, 'db', { [STATUS]: 'of the old tenant' });
    await waitFor(async () => (await history(tenant)).entries.length === 1);

    // No controller empties a namespace here.
    const path = `/api/v1/namespaces/${tenant.name}`;
    const { metadata } = bodyOrFail(await plane.api('DELETE', path));
    await tenant.delete('ConfigMap', STATE);
    await guard.waitForLog({ event: 'state-deleted' });
    await tenant.delete('StatefulSet', 'db');
    await tenant.delete('ServiceAccount', 'annotation-guard');
    bodyOrFail(await plane.api('PUT', `${path}/finalize`, { metadata, spec: {} }));
    await waitFor(async () => (await plane.api('DELETE', path)).status === 404);

    const successor = await sandbox(plane, tenant.name);
    await pollute(successor, 'db', { [STATUS]: 'of the new tenant' });
    await waitFor(isClean(successor, 'db'));
    await guard.stop();
    expect((await history(successor)).entries).toMatchObject([{ keys: [{ value: 'of the new tenant' }] }]);
    await Promise.all([tenant.close(), successor.close()]);
  });
});

test.concurrent('a stored time that is no date is damage, and ends no command', async ({ ns }) => {
  const fight = { cause: 'returns', stance: 'hold', holds: 1, until: 1e300, writers: [] };
  await storeState(ns, { breaker: [{ object: 'StatefulSet.apps/db', key: STATUS, removals: [], fight }] });
  await pollute(ns, 'db');
  const { code, stderr } = await ns.cli(['scan']);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('is damaged') });
});
