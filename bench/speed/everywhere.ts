import { join } from 'node:path';
import { range } from 'es-toolkit';
import {
  bundlePath,
  inParallel,
  KAPPNAV,
  sandbox,
  startControlPlane,
  statefulSet,
} from '../../test/support/index.ts';
import { costOf, medians } from './saved.ts';
import { printTable } from './statistics.ts';

const NAMESPACES = 100;
const CONFIG_MAPS = 10_000;
// Of each kind: StatefulSets, Deployments and Services.
const WORKLOADS = 500;
const MOST_MEBIBYTES = 300;

/** As `kubectl apply` leaves it, with a second copy of everything in an annotation. */
function applied(object) {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

function objectsOfCluster() {
  const labels = { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/part-of': 'shop' };
  const data = { 'app.yaml': 'setting: a line of configuration\n'.repeat(128) };
  const maps = range(CONFIG_MAPS).map((index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `map-${index}`, labels },
    data,
  }));
  const workloads = range(WORKLOADS).flatMap((index) => {
    const set = statefulSet(`app-${index}`, { labels });
    return [
      set,
      { ...set, kind: 'Deployment', spec: { ...set.spec, serviceName: undefined } },
      { apiVersion: 'v1', kind: 'Service', metadata: set.metadata, spec: { ports: [{ port: 80 }] } },
    ];
  });
  return [...maps, ...workloads].map(applied);
}

/** What `scan -A` costs with its default kinds, beside one that reads only StatefulSets. */
export async function everywhereCosts(rounds) {
  const plane = await startControlPlane();
  try {
    const spaces = [];
    while (spaces.length < NAMESPACES) spaces.push(await sandbox(plane));
    await inParallel([...objectsOfCluster().entries()], 16, ([index, object]) =>
      spaces[index % NAMESPACES].create(object, 'kubectl-client-side-apply'),
    );
    await spaces[0].annotate('StatefulSet', 'app-0', KAPPNAV, 'controller');

    const runs = { 'scan -A': [], 'scan -A --kinds sts': ['--kinds', 'sts'] };
    const scan = [bundlePath(), 'scan', '-A', '--kubeconfig', plane.kubeconfig];
    const output = join(plane.dir, 'scan.txt');
    const costs = await medians(
      rounds,
      Object.values(runs).map((flags) => () => costOf([...scan, ...flags], 1, output)),
    );
    printTable(
      `10,000 ConfigMaps of 4 KiB beside ${3 * WORKLOADS} workloads and Services, medians of ${rounds}`,
      ['', 'CPU (s)', 'Peak (MiB)', 'Target (MiB)'],
      Object.keys(runs).map((name, index) => [name, costs[index].cpu, costs[index].memory, MOST_MEBIBYTES]),
    );
  } finally {
    await plane.stop();
  }
}
