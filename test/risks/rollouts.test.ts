/** Past rollouts, as the real kube-controller-manager records them. */
import { afterAll, beforeAll, test as base } from 'vitest';
import { runCli, sandbox, startControlPlane, statefulSet, waitFor } from '../support/index.ts';
import { flowing, inTemplate, RESTARTED, risksIn, scanned } from './setup.ts';

let plane;
beforeAll(async () => {
  plane = await startControlPlane({ controllers: true });
});
afterAll(() => plane?.stop());

const test = base.extend('ns', async ({ task }, { onCleanup }) => {
  const ns = await sandbox(plane, `rollouts-${task.id.split('_').slice(-2).join('-')}`);
  onCleanup(() => ns.close());
  return ns;
});

/** Makes a Helm release, then each write in turn, and waits for the revision that follows each. */
async function history(ns, kind, writes) {
  const workload = { ...statefulSet('db'), kind };
  if (kind === 'Deployment') delete workload.spec.serviceName;
  const seen = () =>
    waitFor(async () => {
      const { metadata, status } = await ns.get(kind, 'db');
      return status.observedGeneration === metadata.generation;
    });
  await ns.create(workload, 'helm');
  for (const write of writes) {
    await seen();
    await write();
  }
  await seen();
}

const stamps = (ns, kind, key, manager, values) =>
  values.map(
    (value) => () =>
      inTemplate(ns, { annotations: { [key]: value } }, value === null ? 'helm' : manager, kind),
  );

const KINDS = ['StatefulSet', 'Deployment'];

test.concurrent.for(KINDS)(
  'a writer that keeps rolling a %s is observed, live and in saved objects',
  async (kind, { ns, expect }) => {
    await history(ns, kind, stamps(ns, kind, 'example.com/scanned', 'scanner', ['1', '2', '3']));
    const { risks } = await scanned(ns, '--kinds', kind);
    expect(risks).toMatchObject([
      { key: 'example.com/scanned', effect: 'restart', basis: 'observed', writers: ['scanner'] },
    ]);
    expect(risks[0].reason).toContain('3 rollouts in a row');

    const saved = await plane.kubectl([
      'get',
      '-n',
      ns.name,
      `${kind},rs,controllerrevisions`,
      '-o',
      'yaml',
      '--show-managed-fields',
    ]);
    expect(
      JSON.parse((await runCli(['scan', '-o', 'json', '-f', '-'], { input: saved.stdout })).stdout).risks,
    ).toEqual(risks);

    const explain = ['explain', `${kind}/db`, '-o', 'json'];
    const { rollouts } = JSON.parse((await ns.cli(explain)).stdout);
    expect(rollouts.map(({ time }) => typeof time)).toEqual(['string', 'string', 'string']);
    const fromFile = await runCli([...explain, '-f', '-'], { input: saved.stdout });
    expect(JSON.parse(fromFile.stdout).rollouts).toEqual(rollouts);
  },
);

test.concurrent.for(KINDS)(
  'a key that keeps being taken out of a %s is observed while it is absent',
  async (kind, { ns, expect }) => {
    await history(ns, kind, stamps(ns, kind, 'example.com/mesh', 'mesh', ['on', null, 'on', null]));
    const text = flowing((await ns.cli(['explain', `${kind}/db`])).stdout);
    expect(text).toMatch(/restart example.com\/mesh \(pod template\) why 4 rollouts in a row/);
    expect(text).toContain('revision 5 removed example.com/mesh');
    expect(text).not.toContain('admission');
  },
);

test.concurrent(
  "restarts that a person asked for, and the owner's own rollouts, are no risk",
  async ({ ns, expect }) => {
    await history(ns, 'StatefulSet', [
      ...stamps(ns, 'StatefulSet', RESTARTED, 'kubectl-rollout', ['1', '2', '3']),
      ...stamps(ns, 'StatefulSet', 'example.com/config', 'helm', ['1', '2', '3']),
    ]);
    expect(await risksIn(ns)).toEqual([]);
  },
);

test.concurrent(
  'explain names the variable that Reloader changed, and not its value',
  async ({ ns, expect }) => {
    const [container] = statefulSet('db').spec.template.spec.containers;
    const containers = [{ ...container, env: [{ name: 'STAKATER_DB_SECRET', value: 'confidential' }] }];
    await history(ns, 'StatefulSet', [
      () => ns.patch('StatefulSet', 'db', { spec: { template: { spec: { containers } } } }, 'Reloader'),
    ]);
    const text = flowing((await ns.cli(['explain', 'sts/db'])).stdout);
    expect(text).toContain('added containers[main].env[STAKATER_DB_SECRET] (Reloader)');
    expect(text).not.toContain('confidential');
  },
);
