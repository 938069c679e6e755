/** One control plane with one real operator, which manages an instance in each namespace that is given to it. */
import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  bodyOrFail,
  NATIVE_POLICY_FLAGS,
  sandbox,
  startChild,
  startControlPlane,
  waitFor,
} from '../../test/support/index.ts';
import { AUDIT_POLICY } from '../incidents/counting.ts';
import { assetsOf } from './assets.ts';
import { mountAccount } from './enclosure.ts';
import { startKubelet } from './kubelet.ts';

const PATIENCE = 240_000;

export const KINDS = [
  'StatefulSet Deployment CronJob PodDisruptionBudget Service Endpoints Ingress',
  'ConfigMap ServiceAccount Role RoleBinding PersistentVolumeClaim Pod',
].flatMap((kinds) => kinds.split(' '));

/** Without the two objects that Kubernetes may put in every namespace. */
export async function objectsIn(ns, kinds = KINDS) {
  const lists = await Promise.all(kinds.map((kind) => ns.plane.api('GET', ns.path(kind))));
  return lists
    .flatMap((list, index) => bodyOrFail(list).items.map((item) => ({ ...item, kind: kinds[index] })))
    .filter(({ metadata: { name } }) => !['default', 'annotation-guard'].includes(name));
}

/** It outlasts the run if OPERATOR_LOGS names a folder. */
function logFile({ plane, owner }, name) {
  const folder = join(process.env.OPERATOR_LOGS ?? plane.dir, owner.id);
  mkdirSync(folder, { recursive: true });
  return join(folder, name);
}

export function startProgram(site, program, { args = [], env }) {
  const log = openSync(logFile(site, `${program.id}.log`), 'a');
  const child = startChild(assetsOf(program).binary, args, { env, stdio: ['ignore', log, log] });
  // A program that died would pass for one that keeps every key.
  void child.exited.then((code) => {
    if (!child.killed) throw new Error(`${program.name} ended with ${code}. Set OPERATOR_LOGS to see why.`);
  });
  return child;
}

function operatorOf(site, inCluster) {
  const { owner, home } = site;
  const name = owner.program;
  let child;
  return {
    async start() {
      const spec = {
        serviceAccountName: 'annotation-guard',
        containers: [{ name, image: 'example.invalid/o' }],
      };
      await home.create({ kind: 'Pod', metadata: { name, labels: { name } }, spec });
      const env = { ...inCluster, HOSTNAME: name, HOME: home.dir, ...owner.env };
      child = startProgram(site, owner, { args: owner.args, env });
    },
    async stop() {
      child.kill('SIGKILL');
      await Promise.all([child.exited, home.delete('Pod', name)]);
    },
    /** Nothing reacts to what `work` writes until it is done. */
    async whileFrozen(work) {
      process.kill(child.pid, 'SIGSTOP');
      return work().finally(() => process.kill(child.pid, 'SIGCONT'));
    },
  };
}

function isRolledOut({ metadata, spec, status }) {
  const updated = spec.updateStrategy?.type === 'OnDelete' || status.updatedReplicas === spec.replicas;
  const ready = status.readyReplicas === spec.replicas && status.replicas === spec.replicas;
  return status.observedGeneration === metadata.generation && ready && updated;
}

export async function openSite(owner) {
  const plane = await startControlPlane({
    controllers: true,
    auditLog: AUDIT_POLICY,
    apiServerFlags: NATIVE_POLICY_FLAGS,
  });
  for (const crd of assetsOf(owner).crds()) await plane.installCrd(crd);
  const home = await sandbox(plane, 'operators');
  const site = { owner, plane, home, ...(await startKubelet(home, owner.inPods)) };
  await owner.prepare?.(home);
  const operator = operatorOf(site, mountAccount(plane, home.name));
  await operator.start();

  const rolledOut = (ns) =>
    waitFor(async () => {
      const workloads = await objectsIn(ns, ['StatefulSet', 'Deployment']);
      const ready =
        workloads.some(({ metadata }) => metadata.name === owner.workload) && workloads.every(isRolledOut);
      return ready || void (await sleep(500));
    }, PATIENCE);

  async function change(ns, step, isDone) {
    const before = await ns.get('StatefulSet', owner.workload);
    await (owner.change?.(ns, owner[step]) ?? ns.patch(owner.kind, 'db', owner[step], 'deployer'));
    await waitFor(
      async () => isDone(await ns.get('StatefulSet', owner.workload), before) || void (await sleep(500)),
      PATIENCE,
    );
    await rolledOut(ns);
  }

  return Object.assign(site, {
    operator,
    rolledOut,
    /** `full` also asks for the optional kinds. */
    deploy: async (ns, full) => (await owner.deploy(ns, full), rolledOut(ns)),
    scale: (ns) => change(ns, 'scale', ({ spec }, before) => spec.replicas > before.spec.replicas),
    upgrade: (ns) =>
      change(ns, 'upgrade', ({ spec }) =>
        spec.template.spec.containers.some(({ image }) => image.includes(owner.upgraded)),
      ),
    /** Lasts for one sync of every instance. */
    sync: () => sleep(owner.syncSeconds * 1000),
    settle: (instances) => site.sync().then(() => Promise.all(instances.map(rolledOut))),
    save: (name, text) => writeFileSync(logFile(site, name), text),
    async saveObjects(ns, name) {
      if (!process.env.OPERATOR_LOGS) return;
      const get = [
        'get',
        [owner.kind, ...KINDS].join(),
        '-n',
        ns.name,
        '-o',
        'yaml',
        '--show-managed-fields',
      ];
      site.save(`${name}.yaml`, (await plane.kubectl(get)).stdout);
    },
    async release(ns) {
      await ns.close();
      await ns.delete(owner.kind, 'db');
    },
  });
}
