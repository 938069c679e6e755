/** A model of the kubelet, since the tests have no node. */
import { mkdirSync, mkdtempSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually, KAPPNAV, startGuardProcess, statefulSet } from '../support/index.ts';

const podOf = async (ns) => (await ns.get('Deployment', 'annotation-guard')).spec.template.spec;

async function contentOf(ns, { configMap, secret }) {
  if (configMap) return Object.entries((await ns.get('ConfigMap', configMap.name)).data);
  return Object.entries((await ns.get('Secret', secret.secretName)).data).map(([key, value]) => [
    key,
    atob(value),
  ]);
}

/** Writes the pod's volumes under `root`, as the server now has them. */
export async function mountVolumes(ns, root) {
  const { containers, volumes } = await podOf(ns);
  for (const { name, mountPath } of containers[0].volumeMounts) {
    mkdirSync(join(root, mountPath), { recursive: true });
    for (const [key, content] of await contentOf(
      ns,
      volumes.find((volume) => volume.name === name),
    )) {
      writeFileSync(join(root, 'next'), content);
      renameSync(join(root, 'next'), join(root, mountPath, key));
    }
  }
}

/** The installed container's arguments and variables, with each port moved to a free one on loopback. */
export async function commandOf(ns) {
  const { serviceAccountName, containers } = await podOf(ns);
  const [{ args, env = [], envFrom = [], ports }] = containers;
  expect(serviceAccountName).toBe('annotation-guard');
  const variables = env.map(({ name, value }) => [name, value]);
  for (const { secretRef } of envFrom)
    variables.push(...(await contentOf(ns, { secret: { secretName: secretRef.name } })));
  const onLoopback = (_, port) => {
    expect(ports.map(({ containerPort }) => containerPort)).toContain(Number(port));
    return '=127.0.0.1:0';
  };
  return { args: args.map((arg) => arg.replace(/=:(\d+)$/, onLoopback)), env: Object.fromEntries(variables) };
}

/** Runs the bundle as the installed Deployment says, with no right but those that were installed. */
export async function startPod(ns, { ready = true } = {}) {
  const root = mkdtempSync(join(ns.dir, 'pod-'));
  await mountVolumes(ns, root);
  const {
    args: [command, ...flags],
    env,
  } = await commandOf(ns);
  expect(command).toBe('run');
  const mounted = flags.map((flag) => flag.replace('=/', `=${root}/`));
  const guard = startGuardProcess([...mounted, '--kubeconfig', await ns.guardKubeconfig()], env);
  ns.guards.push(guard);
  await guard.waitForLog({ event: 'started' });
  const [{ livenessProbe, readinessProbe }] = (await podOf(ns)).containers;
  for (const { httpGet } of ready ? [livenessProbe, readinessProbe] : [livenessProbe])
    await eventually(async () => expect(await guard.probe(httpGet.path)).toMatchObject({ status: 200 }));
  return Object.assign(guard, { remount: () => mountVolumes(ns, root) });
}

export async function expectRemoval(ns, name = 'db') {
  await ns.create(statefulSet(name), 'operator');
  await ns.annotate('StatefulSet', name, KAPPNAV, 'kappnav');
  await eventually(async () => expect(await ns.annotations('StatefulSet', name)).toEqual({}));
}
