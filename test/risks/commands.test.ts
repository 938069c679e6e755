import { parse } from 'yaml';
import { fileWith, onObjects, writtenBy } from '../inspect/setup.ts';
import { ENDPOINTS, openShop, postgresSet } from '../inspect/shop.ts';
import { test } from '../support/fixtures.ts';
import { eventually, runCli, sandbox, statefulSet } from '../support/index.ts';
import { configMap, pollute, polluteUntilRemoved, STATE, STATUS } from '../support/pollution.ts';
import { flowing, scanned } from './setup.ts';

const install = (ns, config) => ns.create(configMap('annotation-guard', { 'config.yaml': config }));

test.concurrent(
  'scan opens with the worst risk, and counts the removals under "unlisted" too',
  async ({ ns, expect }) => {
    await openShop(ns);
    const text = flowing((await ns.cli(['scan', '-c', fileWith('unlisted: { action: remove }')])).stdout);
    expect(text).toMatch(/^5 risks on 2 objects, the worst first recreate .* fight kappnav/);
    expect(text).toContain('would remove 5 keys: 3 by its rules, and 2 under "unlisted".');
  },
);

test.concurrent('--fail-on chooses what exits 1', async ({ ns, expect }) => {
  await ns.create(postgresSet('db'), 'postgres-operator');
  await ns.annotate('StatefulSet', 'db', ENDPOINTS, 'rancher');
  const strict = ['-c', fileWith('unlisted: { action: remove }')];
  const runs = [
    strict,
    ['--fail-on', 'risk'],
    ['--fail-on', 'removal'],
    ['--fail-on', 'removal', ...strict],
    ['--fail-on', 'x'],
  ];
  const codes = [];
  for (const args of runs) codes.push((await ns.cli(['scan', ...args])).code);
  expect(codes).toEqual([0, 1, 0, 1, 2]);
});

test.concurrent('60 namespaces with one problem read as a few lines', async ({ expect }) => {
  const objects = Array.from({ length: 60 }, (_, index) => {
    const set = postgresSet('db');
    return writtenBy('rancher', {
      ...set,
      metadata: { ...set.metadata, namespace: `team-${index}`, annotations: ENDPOINTS },
    });
  });
  const { stdout } = await onObjects(['scan'], objects);
  expect(stdout.match(/60 objects in 60 namespaces/g)).toHaveLength(2);
  expect(stdout.split('\n').length).toBeLessThan(32);
});

test.concurrent("scan warns of a rule that names the owner's own key", async ({ ns, expect }) => {
  const annotations = { 'example.com/owner': 'a' };
  await ns.create(statefulSet('db', { labels: { application: 'spilo' }, annotations }), 'postgres-operator');
  const config = ['-c', fileWith('rules: [{ name: tidy, keys: [example.com/owner] }]')];
  expect(flowing((await ns.cli(['scan', ...config])).stdout)).toMatch(
    /warning: Rule "tidy" removes .* recreates the object/,
  );
  expect(await scanned(ns, ...config)).toMatchObject({
    risks: [],
    findings: [{ warning: expect.any(String) }],
  });
});

test.concurrent('beside a warning, explain does not say that all is well', async ({ ns, expect }) => {
  await ns.create(statefulSet('db', { annotations: { 'example.com/owner': 'a' } }), 'helm');
  const config = ['-c', fileWith('rules: [{ name: tidy, keys: [example.com/owner] }]')];
  const text = flowing((await ns.cli(['explain', 'sts/db', ...config])).stdout);
  expect(text).toMatch(/warning Rule "tidy" removes .* Take the key out of the rule/);
  expect(text).not.toMatch(/ fix |upgrade keeps/);
});

test.concurrent(
  "--installed reads the guard's ConfigMap, and with -A each namespace's own",
  async ({ ns, expect }) => {
    const refused = await ns.cli(['scan', '--installed']);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('no guard is installed')]);

    const other = await sandbox(ns.plane);
    await install(ns, 'rules: [{ keys: [example.com/note] }]');
    await install(other, 'rules: [{ keys: [example.com/note], action: report }]');
    for (const each of [ns, other]) await pollute(each, 'db', { 'example.com/note': 'x' });
    expect((await ns.cli(['scan'])).stderr).toContain('add --installed');
    expect(await scanned(ns, '--installed')).toMatchObject({ findings: [{ action: 'remove' }], notes: [] });
    expect(flowing((await ns.cli(['explain', 'sts/db', '--installed'])).stdout)).toContain(
      `ConfigMap ${ns.name}/annotation-guard, line 1`,
    );
    expect((await other.cli(['check', '--installed'])).stdout).toContain('(report)');
    expect((await ns.cli(['rbac', '--installed'])).stdout).not.toContain('app.k8s.io');

    const all = await runCli([
      'scan',
      '-A',
      '--installed',
      '-o',
      'json',
      '--kubeconfig',
      ns.plane.kubeconfig,
    ]);
    const actionIn = ({ name }) =>
      JSON.parse(all.stdout)
        .findings.filter(({ namespace }) => namespace === name)
        .map(({ action }) => action);
    expect([ns, other].map(actionIn)).toEqual([['remove'], ['report']]);
    await other.close();
  },
);

test.concurrent('explain shows a fight while the key is absent', async ({ ns, expect }) => {
  const guard = await ns.startGuard({ config: { breaker: { removals: 1 } } });
  await polluteUntilRemoved(ns, 'db', { [STATUS]: 'x' });
  await pollute(ns, 'db', { [STATUS]: 'x' });
  await eventually(async () => expect((await ns.get('ConfigMap', STATE))?.data.breaker).toContain('"hold"'));
  await guard.stop();
  await ns.annotate('StatefulSet', 'db', { [STATUS]: null }, 'someone');

  expect(JSON.parse((await ns.cli(['explain', 'sts/db', '-o', 'json'])).stdout)).toMatchObject({
    fights: [{ key: STATUS, stance: 'hold' }],
    risks: [
      { key: STATUS, effect: 'fight', basis: 'observed', remedy: expect.stringContaining('Upgrade kAppNav') },
    ],
  });
  expect(flowing((await ns.cli(['explain', 'sts/db'])).stdout)).toMatch(
    /in a fight with the guard kappnav.* leaves the key alone until/,
  );
});

test.concurrent('explain shows a write that the webhook prevented', async ({ ns, expect }) => {
  await ns.create(statefulSet('db'), 'operator');
  await ns.startGuardWithWebhook();
  await ns.annotate('StatefulSet', 'db', { [STATUS]: 'x' }, 'controller');
  await eventually(async () =>
    expect(flowing((await ns.cli(['explain', 'sts/db'])).stdout)).toMatch(
      /no annotations.* has prevented .*kappnav\.status\.value/,
    ),
  );
});

test.concurrent(
  'init takes saved objects of any kind, and acts only where the owner reacts',
  async ({ expect }) => {
    const workload = (kind, name, labels) =>
      writtenBy('rancher', { ...statefulSet(name, { labels, annotations: ENDPOINTS }), kind });
    const objects = [
      workload('StatefulSet', 'db', { application: 'spilo' }),
      workload('StatefulSet', 'wiki', { 'app.kubernetes.io/managed-by': 'Helm' }),
      workload('Deployment', 'web', {}),
    ];
    const { stdout } = await onObjects(['init'], objects);
    expect(parse(stdout).kinds).toEqual(['StatefulSet', 'Deployment']);
    const { findings } = JSON.parse(
      (await onObjects(['scan', '-o', 'json', '-c', fileWith(stdout)], objects)).stdout,
    );
    expect(findings.map(({ name, action }) => `${name} ${action}`)).toEqual([
      'db tag',
      'wiki report',
      'web report',
    ]);
    expect(parse((await onObjects(['init'], objects.slice(2))).stdout)).toMatchObject({
      kinds: ['Deployment'],
      rules: [{ action: 'report' }],
    });
  },
);

test.concurrent('init -A reads every namespace', async ({ ns, expect }) => {
  await openShop(ns);
  const { stdout } = await runCli(['init', '-A', '--kubeconfig', ns.plane.kubeconfig]);
  expect(flowing(stdout)).toContain('in all namespaces');
  expect((await runCli(['check', '-c', '-'], { input: stdout })).code).toBe(0);
});

test.concurrent(
  'with a role that reads no Application, scan -A prints the risks before it exits 2',
  async ({ ns, expect }) => {
    await ns.create(postgresSet('db'), 'postgres-operator');
    await ns.annotate('StatefulSet', 'db', { [STATUS]: 'x' }, 'controller');
    const rbac = '/apis/rbac.authorization.k8s.io/v1';
    const metadata = { name: ns.name };
    const rules = [
      { apiGroups: ['', 'apps'], resources: ['statefulsets', 'configmaps'], verbs: ['get', 'list'] },
    ];
    await ns.plane.api('POST', `${rbac}/clusterroles`, { metadata, rules });
    await ns.plane.api('POST', `${rbac}/clusterrolebindings`, {
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: ns.name },
      subjects: [{ kind: 'ServiceAccount', name: 'annotation-guard', namespace: ns.name }],
    });
    const kubeconfig = await ns.guardKubeconfig();
    await eventually(async () => {
      const { code, stdout, stderr } = await runCli(['scan', '-A', '-o', 'json', '--kubeconfig', kubeconfig]);
      expect([code, stderr]).toEqual([2, expect.stringContaining('error: cannot list applications')]);
      const here = (entries) => entries.filter(({ namespace }) => namespace === ns.name);
      expect(here(JSON.parse(stdout).risks)).toMatchObject([{ effect: 'recreate' }]);
      expect(here(JSON.parse(stdout).findings)).toMatchObject([{ action: 'none', undecided: true }]);
    });
  },
);
