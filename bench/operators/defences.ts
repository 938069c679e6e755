/** Each writer against the owner's StatefulSet under each defence. The counts come from the server. */
import { join } from 'node:path';
import { follow } from '../../test/models/loop.ts';
import {
  bodyOrFail,
  exportPolicy,
  inParallel,
  installPolicy,
  sandbox,
  writeKubeconfig,
} from '../../test/support/index.ts';
import { auditLog } from '../incidents/counting.ts';
import { assetsOf } from './assets.ts';
import { startProgram } from './site.ts';
import { WRITERS } from './writers.ts';

const ROUNDS = 3;
const rulesFor = ({ keys }, action) => [{ keys, action }];
const removing = (writer) => ({ rules: rulesFor(writer, 'remove') });

export const DEFENCES = {
  none: () => undefined,
  removal: (ns, writer) => ns.startGuard({ config: removing(writer) }),
  tag: (ns, writer, { tag }) => ns.startGuard({ config: { rules: rulesFor(writer, 'tag'), tag } }),
  webhook: (ns, writer) => ns.startGuardWithWebhook({ config: removing(writer) }),
  policy: async (ns, writer) => installPolicy(ns, await exportPolicy(ns, removing(writer))),
};

/** The writers share an account of their own, by which the audit log tells their writes from the owner's. */
async function startWriters(site) {
  const home = await sandbox(site.plane, 'writers');
  const binding = {
    metadata: { name: 'writers' },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'Group', name: 'system:serviceaccounts:writers' }],
  };
  bodyOrFail(await site.plane.api('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', binding));
  const token = await home.guardToken();
  const kubeconfig = writeKubeconfig(join(home.dir, 'kubeconfig'), { ...site.plane, token });
  const writers = WRITERS.filter((writer) => !writer.program || assetsOf(writer));
  for (const writer of writers.filter(({ program }) => program))
    startProgram(site, writer, await writer.launch(kubeconfig, site.home));
  return { writers, token };
}

/** Resolves with the function that ends the count. */
async function startCounting(site, { ns, workload }) {
  const before = await ns.get('StatefulSet', workload);
  const [entries, pods] = [auditLog(ns).length, site.podsLost(before)];
  const counts = { recreations: 0, revisions: 0 };
  const watches = await Promise.all([
    follow(ns, ns.path('StatefulSet'), ({ type, object }) => {
      if (type === 'DELETED' && object.metadata.name === workload) counts.recreations++;
    }),
    follow(ns, ns.path('ControllerRevision'), ({ type, object }) => {
      if (type === 'ADDED' && object.metadata.ownerReferences[0].name === workload) counts.revisions++;
    }),
  ]);
  const isWriters = ({ user, objectRef, responseStatus }) =>
    user.groups.includes('system:serviceaccounts:writers') &&
    objectRef.namespace === ns.name &&
    objectRef.name === workload &&
    responseStatus.code < 300;
  return () => {
    for (const { stop } of watches) stop();
    return {
      ...counts,
      pods: site.podsLost(before) - pods,
      writes: auditLog(ns).slice(entries).filter(isWriters).length,
    };
  };
}

/** The operator reads its list when it starts, so one write and a restart come before the count. */
async function bringTagsIntoForce(site, cells) {
  const allLog = (status) =>
    Promise.all(cells.map(({ ns }) => ns.guards[0].waitForLog({ event: 'tag-pending', status })));
  await site.operator.stop();
  for (const cell of cells) await cell.writer.write(cell, 0);
  await allLog('firing');
  await site.sync();
  await site.operator.start();
  await allLog('resolved');
}

async function play(site, cells) {
  await Promise.all(
    cells.map(({ ns, writer }) => Promise.all([writer.prepare?.(ns), site.deploy(ns, false)])),
  );
  await inParallel(cells, 2, ({ ns, writer, defence }) => DEFENCES[defence](ns, writer, site.owner));
  if (site.owner.tag && cells[0].defence === 'tag') await bringTagsIntoForce(site, cells);
  await site.sync();

  const counters = await Promise.all(cells.map((cell) => startCounting(site, cell)));
  for (let round = 1; round <= ROUNDS; round++) {
    await Promise.all(cells.map((cell) => cell.writer.write(cell, round)));
    await site.sync();
  }
  await site.sync();
  const counts = counters.map((finish) => finish());
  for (const { ns } of cells) {
    // A guard that died would pass for one that lost.
    for (const guard of ns.guards) await guard.probe('/healthz');
    await site.release(ns);
  }
  return cells.map(({ writer, defence }, index) => ({ writer: writer.name, defence, ...counts[index] }));
}

function unmet({ writer, defence, writes, recreations, revisions, pods }, owner) {
  const tagged = defence === 'tag' && owner.tag;
  return [
    // A writer whose tagged key is in place has no reason to write again.
    writes === 0 && !tagged && 'the writer never wrote',
    ['webhook', 'policy'].includes(defence) &&
      recreations + revisions + pods > 0 &&
      'prevention let harm through',
    tagged && recreations > 0 && 'the owner recreated in spite of the tag',
  ]
    .filter(Boolean)
    .map((what) => `With ${writer} and the defence "${defence}", ${what}.`);
}

export async function playDefences(site) {
  const { writers, token } = await startWriters(site);
  const cellsOf = (defences) =>
    Promise.all(
      defences.flatMap((defence) =>
        writers.map(async (writer) => ({
          defence,
          writer,
          token,
          workload: site.owner.workload,
          ns: await sandbox(site.plane),
        })),
      ),
    );
  const cells = [];
  // A tag may bind the operator in every namespace, so it comes last.
  for (const defences of [['none', 'removal'], ['webhook', 'policy'], ['tag']])
    cells.push(...(await play(site, await cellsOf(defences))));
  return { cells, failures: cells.flatMap((cell) => unmet(cell, site.owner)) };
}
