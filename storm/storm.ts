/** One guard lives through writers, owners and faults. The audit log then says what it did. */
import { setMaxListeners } from 'node:events';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sumBy, uniq } from 'es-toolkit';
import { rotatingCredentials } from '../test/faults/cluster-faults.ts';
import { startProxy } from '../test/faults/proxy.ts';
import { sandbox, startControlPlane, statefulSet, waitFor } from '../test/support/index.ts';
import { Crowd, WIDGET_CRD } from './actors.ts';
import { AUDIT_POLICY, readAuditLog } from './audit-log.ts';
import { CONFIG, EVERYWHERE, OUTSIDE_APPLICATIONS, selects } from './cast.ts';
import { checkInvariants, GRACE } from './checker.ts';
import { dice } from './dice.ts';
import { FAULTS } from './faults.ts';
import { checkJournal, readJournal } from './journal.ts';
import { memoryProblems, sampleMemory } from './memory.ts';
import { NEIGHBOUR_FAULTS, selectedNamespace, SELECTING } from './neighbours.ts';

const PATIENCE = 120_000;
const IDLE_FOR = 6000;

async function setStage(plane, seed: number, many: boolean) {
  await plane.installCrd(WIDGET_CRD);
  const ns = await sandbox(plane, 'storm');
  const [config, flags] = [CONFIG, many ? SELECTING : []];
  await ns.grant(config, flags);
  const namespaces = many
    ? await Promise.all(['storm', 'neighbour'].map((name) => selectedNamespace(ns, name)))
    : [ns];
  const crowds = namespaces.map((each) => new Crowd(each));
  for (const [index, crowd] of crowds.entries()) await crowd.populate(seed + index);

  const proxies = [];
  async function startReplica() {
    const proxy = await startProxy(plane, `replica-${proxies.length + 1}`, { offersHttp2: true });
    proxies.push(proxy);
    const { kubeconfig, rotate } = await rotatingCredentials(ns, proxy.url);
    const guard = await ns.startGuard({
      config,
      args: ['--leader-elect', ...flags],
      kubeconfig,
      grant: false,
    });
    return { guard, proxy, rotate };
  }
  const cleaned = (name) =>
    waitFor(async () => !(EVERYWHERE[0] in (await ns.annotations('StatefulSet', name))), PATIENCE);
  const faults = many ? [...FAULTS.filter(({ ownRoles }) => !ownRoles), ...NEIGHBOUR_FAULTS] : FAULTS;
  const readings = [];
  const records = {
    restarts: [],
    lifetimes: { quiet: [], troubled: [] },
    readings,
    readJournal: async (where = ns) => readings.push(await readJournal(where)),
  };
  const cast = { ns, namespaces, neighbour: namespaces[1], crowd: crowds[0], crowds };
  return { ...cast, ...records, config, faults, proxies, startReplica, cleaned, ...(await startReplica()) };
}

/** A fault is survived when the same process is ready again, and cleans an object that it has never seen. */
async function catchesUp({ ns, guard, cleaned }, name: string) {
  await ns.create(statefulSet(name));
  await ns.annotate('StatefulSet', name, { [EVERYWHERE[0]]: name }, 'scanner');
  await cleaned(name);
  await waitFor(async () => (await guard.probe('/readyz')).status === 200, PATIENCE);
  await ns.delete('StatefulSet', name);
}

/** Each round brings every fault once, in a new order. */
async function strike(stage, seed: number, end: number, say) {
  const die = dice(seed, 'faults');
  const survived = [];
  while (Date.now() < end) {
    for (const fault of die.shuffled(stage.faults)) {
      if (Date.now() + fault.seconds * 1000 > end) continue;
      await fault.strike(stage, die);
      const over = Date.now();
      await catchesUp(stage, `canary-${survived.length}`).catch((cause) => {
        throw new Error(`The guard did not catch up after: ${fault.name}\n${stage.guard.transcript()}`, {
          cause,
        });
      });
      survived.push({ name: fault.name, recovery: Date.now() - over });
      say(`${fault.name}: caught up in ${((Date.now() - over) / 1000).toFixed(1)} s`);
      stage.proxy.requests.length = 0;
      // A later removal of the same key would hide a value that this fault has lost.
      await stage.readJournal();
      await sleep(die.between(500, 2500));
    }
    await sleep(500);
  }
  return survived;
}

/** The shared key is left out: once taken from the owner, it is only reported. */
async function leftovers(ns) {
  const { items: applications } = await ns.get('Application');
  const found = [];
  for (const kind of ['StatefulSet', 'Widget']) {
    for (const { metadata } of (await ns.get(kind)).items) {
      const member = applications.some((application) => selects(application, kind, metadata));
      const due = [EVERYWHERE[0], ...(member ? [] : OUTSIDE_APPLICATIONS)];
      const left = due.filter((key) => key in (metadata.annotations ?? {}) && !metadata.deletionTimestamp);
      found.push(...left.map((key) => `${kind}/${metadata.name} still has ${key}`));
    }
  }
  return found;
}

async function isIdle({ auditLogPath }) {
  const { size } = statSync(auditLogPath);
  await sleep(IDLE_FOR);
  const requests = await readAuditLog(auditLogPath, size);
  return !requests.some(({ byGuard, isWrite, resource }) => byGuard && isWrite && resource !== 'leases');
}

/** After the storm, every key that should go must go, and then the writes must stop. */
async function aftermath(ns) {
  await waitFor(async () => (await leftovers(ns)).length === 0, PATIENCE).catch(() => undefined);
  const idle = await waitFor(() => isIdle(ns.plane), PATIENCE).catch(() => false);
  return [...(await leftovers(ns)), ...(idle ? [] : ['the guard still writes in an idle namespace'])];
}

/** Each namespace has its own Applications and pause. The Lease and the CRDs are everyone's. */
function checkEachNamespace(requests, log, restarts) {
  const audits = uniq(requests.map(({ namespace }) => namespace)).map((wanted) => {
    const isContext = ({ byGuard, namespace, resource }) => resource === 'leases' || (!namespace && !byGuard);
    return checkInvariants(
      requests.filter((each) => each.namespace === wanted || isContext(each)),
      log,
      restarts,
    );
  });
  const combined = (field) => {
    const values = audits.map((audit) => audit[field]);
    if (Array.isArray(values[0])) return values.flat();
    return field === 'latestWithinGrace' ? Math.max(...values) : sumBy(values, Number);
  };
  return Object.fromEntries(Object.keys(audits[0]).map((field) => [field, combined(field)]));
}

export async function runStorm({
  minutes,
  seed,
  rate,
  manyNamespaces = false,
  only = '',
  say = () => undefined,
}) {
  const plane = await startControlPlane({ auditLog: AUDIT_POLICY });
  const calm = new AbortController();
  setMaxListeners(0, calm.signal);
  let stage;
  try {
    stage = await setStage(plane, seed, manyNamespaces);
    stage.faults = stage.faults.filter(({ name }) => new RegExp(only).test(name));
    const { ns, namespaces, crowds, guard, restarts, lifetimes } = stage;
    const end = Date.now() + minutes * 60_000;
    const [survived, memory] = await Promise.all([
      strike(stage, seed, end, say).finally(() => calm.abort()),
      sampleMemory(guard, calm.signal),
      ...crowds.map((crowd, index) => crowd.run(seed + index, rate / crowds.length, calm.signal, end)),
    ]);
    const unsettled = (await Promise.all(namespaces.map(aftermath))).flat();
    if (lifetimes.troubled.some((lived) => lived > GRACE))
      unsettled.push("one namespace's fault delayed another");
    const exit = await guard.stop();
    if (exit !== 0) unsettled.push(`the guard ended with ${exit}`);

    for (const each of namespaces) await stage.readJournal(each);

    const [requests, log] = [await readAuditLog(plane.auditLogPath), ns.guards.flatMap((each) => each.log)];
    const audit = checkEachNamespace(requests, log, restarts);
    const guardWrites = requests.filter(({ byGuard, stored }) => byGuard && stored).length;
    const journal = checkJournal(audit.removals, stage.readings);
    const problems = [
      audit.wrongRemovals,
      audit.unlogged,
      audit.breaches,
      journal.missing,
      memoryProblems(memory),
      unsettled,
    ].flat();
    return {
      writes: sumBy(crowds, ({ writes }) => writes),
      lifetimes,
      guardWrites,
      survived,
      memory,
      audit,
      journal,
      killed: ns.guards.length - 1,
      problems,
      requests,
      log,
    };
  } finally {
    calm.abort();
    for (const proxy of stage?.proxies ?? []) proxy.close();
    await stage?.ns.close();
    await plane.stop();
  }
}
