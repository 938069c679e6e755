import { expect } from 'vitest';
import { connect } from '../../src/kube/client.ts';
import { ResourceClient } from '../../src/kube/resource-client.ts';
import { CONFIG_MAPS } from '../../src/kube/resource.ts';
import { shellCommand } from '../../src/text/commands.ts';
import { GUARD, install, storeState, tenantOf, testWithOwnCluster } from '../operations/installs.ts';
import { bundlePath, eventually, isolatedEnvironment, runProgram } from '../support/index.ts';
import { configMap, STATE } from '../support/pollution.ts';

const test = testWithOwnCluster();

/** Namespaces that hold nothing of an install. */
async function bare(cluster, ...names) {
  const made = await cluster.namespaces(...names);
  for (const ns of made) await ns.delete('ServiceAccount', GUARD);
  return made;
}

function lease(ns, age) {
  const renewTime = new Date(Date.now() - age).toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: 'a-pod', leaseDurationSeconds: 600, renewTime };
  return ns.create({ kind: 'Lease', metadata: { name: GUARD }, spec });
}
const stopped = (ns) => lease(ns, 3_600_000);
const loaded = { digest: '0', mode: 'enforce', kinds: ['StatefulSet'] };
const configMapsIn = async (ns) => (await ns.get('ConfigMap')).items.map(({ metadata }) => metadata.name);

test('it lists what a shared guard left, says that undo ends, and deletes only with --yes', async ({
  cluster,
}) => {
  const [home, shop, other] = await bare(cluster, 'platform', 'shop', 'other');
  await stopped(home);
  await storeState(shop, { guard: { loaded, elected: true } }, home.name);
  const own = [`${GUARD}-allow`, `${GUARD}-journal-notes`];
  for (const name of [`${GUARD}-control`, `${GUARD}-journal-32`, ...own])
    await shop.create(configMap(name, {}));
  await install(other);
  await storeState(other);
  const before = await configMapsIn(shop);

  const listed = await cluster.cli('cleanup', '-A', '--dry-run');
  expect(listed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^shop .*journal-32[^]*"undo"/m) });
  expect(await cluster.cli('cleanup', '-A')).toMatchObject({
    code: 2,
    stdout: listed.stdout,
  });
  expect(await configMapsIn(shop)).toEqual(before);

  expect(await cluster.cli('cleanup', '-A', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Deleted 4 objects in 2 namespaces'),
  });
  expect(await configMapsIn(shop)).toEqual(expect.arrayContaining(own));
  expect(await configMapsIn(other)).toContain(STATE);
  const { namespaces } = JSON.parse((await cluster.cli('status', '-A', '-o', 'json')).stdout);
  expect(namespaces.map(({ namespace }) => namespace)).toEqual(['other']);
});

test('any sign of a guard keeps the state, whatever the flags', async ({ cluster }) => {
  const pod = {
    kind: 'Pod',
    metadata: { name: 'guard-0', labels: { 'app.kubernetes.io/name': GUARD } },
    spec: { serviceAccountName: 'renamed', containers: [{ name: 'guard', image: 'example.com/guard:1' }] },
  };
  const signs = {
    config: (home) => home.create(configMap(GUARD, {})),
    account: (home) => home.create({ kind: 'ServiceAccount', metadata: { name: GUARD } }),
    pod: (home) =>
      home.create({ kind: 'ServiceAccount', metadata: { name: 'renamed' } }).then(() => home.create(pod)),
    lease: (home) => lease(home, 0),
    released: (home) => install(home, { args: ['--namespaces=elsewhere'] }),
    'own-guard': (_, team) => install(team),
    listed: async (_, team) =>
      install((await bare(cluster, 'lister'))[0], { args: [`--namespaces=${team.name}`] }),
    async selected(_, team) {
      await team.label({ guard: 'on' });
      await install((await bare(cluster, 'selector'))[0], { args: ['--namespace-selector=guard=on'] });
    },
  };
  const teams = [];
  for (const [name, arrange] of Object.entries(signs)) {
    const [home, team] = await bare(cluster, `${name}-home`, name);
    await storeState(team, {}, home.name);
    await arrange(home, team);
    teams.push(team);
  }
  const { code, stderr } = await cluster.cli(
    'cleanup',
    '--namespaces',
    Object.keys(signs).join(),
    '--yes',
    '--assume-stopped',
  );
  expect([code, stderr.match(/is still installed/g).length]).toEqual([2, teams.length]);
  for (const team of teams) expect(await configMapsIn(team)).toContain(STATE);
});

test('where it cannot tell, it deletes nothing', async ({ cluster }) => {
  const [ns] = await bare(cluster, 'alone');
  // A shared guard that takes no Lease has started since the one that did.
  await storeState(ns, { guard: { loaded } }, ns.name);
  await stopped(ns);
  expect(await ns.cli(['cleanup', '--yes'])).toMatchObject({ code: 2 });
  await ns.delete('Lease', GUARD);
  expect(await ns.cli(['cleanup', '--yes'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--assume-stopped'),
  });
  expect(await (await tenantOf(ns))('cleanup', '--yes', '--assume-stopped')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('lacks the right'),
  });
  expect(await configMapsIn(ns)).toContain(STATE);
  expect(await ns.cli(['cleanup', '--yes', '--assume-stopped'])).toMatchObject({ code: 0 });
  expect(await configMapsIn(ns)).not.toContain(STATE);
});

test('a guard that starts outside the cluster takes back what the installed one said of itself', async ({
  cluster,
}) => {
  const [ns] = await cluster.namespaces('moved');
  const report = async () => JSON.parse((await ns.get('ConfigMap', STATE)).data?.guard ?? '{}');
  await ns.create(configMap(GUARD, { 'config.yaml': 'version: 1' }));
  const installed = await ns.startGuard({ config: {}, args: ['--watch-config-map', '--leader-elect'] });
  await eventually(async () => expect(await report()).toMatchObject({ elected: true }));
  await installed.stop();
  await ns.startGuard();
  await eventually(async () => expect(await report()).toEqual({}));
});

// The options of "script" are those of util-linux.
test.skipIf(process.platform !== 'linux')(
  'the answer no deletes nothing, and exits 1',
  async ({ cluster }) => {
    const [ns] = await bare(cluster, 'asked');
    await storeState(ns);
    const words = ['cleanup', '-n', ns.name, '--assume-stopped', '--kubeconfig', cluster.plane.kubeconfig];
    const line = shellCommand(process.execPath, bundlePath(), ...words);
    expect(
      await runProgram('script', ['-qec', line, '/dev/null'], { input: 'n\n', env: isolatedEnvironment() }),
    ).toMatchObject({ code: 1, stdout: expect.stringContaining('[y/N]') });
    expect(await configMapsIn(ns)).toContain(STATE);
  },
);

test('an object that has changed since it was read is not deleted', async ({ cluster }) => {
  const [ns] = await bare(cluster, 'changing');
  const { metadata } = await storeState(ns);
  await ns.annotate('ConfigMap', STATE, { changed: 'yes' });
  const { client } = connect({ kubeconfig: cluster.plane.kubeconfig }, {});
  await expect(new ResourceClient(client, CONFIG_MAPS, ns.name).delete(metadata)).rejects.toMatchObject({
    status: 409,
  });
});
