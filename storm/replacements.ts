/** Faults in which something that protects a key is deleted and created again, as `kubectl replace --force` does. */
import { setTimeout as sleep } from 'node:timers/promises';
import { application, statefulSet, waitFor } from '../test/support/index.ts';
import { configMap } from '../test/support/pollution.ts';
import { ALLOWLIST, CONTROL, EVERYWHERE, OUTSIDE_APPLICATIONS } from './cast.ts';
import { GRACE } from './checker.ts';
import { kill, newLeader, whileFrozen } from './restarts.ts';

export async function command(ns, ...args) {
  const { code, stderr } = await ns.cli(args);
  if (code !== 0) throw new Error(stderr);
}

async function put(ns, object) {
  const { kind, metadata } = object;
  await ((await ns.get(kind, metadata.name)) ? ns.patch(kind, metadata.name, object) : ns.create(object));
}

const allowing = (allow) => configMap(ALLOWLIST, { 'allow.yaml': JSON.stringify({ allow }) });
const [JUNK] = EVERYWHERE;

/** Each protects `key` on the StatefulSet `name`, and ends with an edit, which acts at once. */
export const PROTECTIONS = {
  application: {
    key: OUTSIDE_APPLICATIONS[0],
    holder: ['Application', 'replaced'],
    begin: (ns, name) => put(ns, application('replaced', { kept: name })),
    end: (ns) => put(ns, application('replaced', { kept: 'nothing' })),
  },
  allowlist: {
    key: JUNK,
    holder: ['ConfigMap', ALLOWLIST],
    begin: (ns, name) => put(ns, allowing([{ keys: [JUNK], objects: { names: [name] } }])),
    end: (ns) => put(ns, allowing([])),
  },
  exemption: {
    key: JUNK,
    holder: ['ConfigMap', CONTROL],
    begin: (ns, name) => command(ns, 'exempt', `sts/${name}`, '--key', JUNK),
    end: (ns, name) => command(ns, 'exempt', `sts/${name}`, '--lift'),
  },
  pause: {
    key: JUNK,
    holder: ['ConfigMap', CONTROL],
    begin: (ns) => command(ns, 'pause'),
    end: (ns) => command(ns, 'resume'),
  },
};

let objects = 0;

/** The checker judges what happens in the gap. The last step shows that nothing else had kept the key. */
async function replace(ns, { key, holder, begin, end }, gap) {
  const name = `kept-${++objects}`;
  await ns.create(statefulSet(name, { labels: { kept: name } }));
  await begin(ns, name);
  await sleep(GRACE);
  await ns.annotate('StatefulSet', name, { [key]: name }, 'scanner');

  const { apiVersion, kind, metadata, spec, data } = await ns.get(...holder);
  await ns.delete(...holder);
  await gap();
  await ns.create({ apiVersion, kind, metadata: { name: metadata.name }, spec, data });
  await sleep(500);

  await end(ns, name);
  await waitFor(async () => !(key in (await ns.annotations('StatefulSet', name))), 120_000);
  await ns.delete('StatefulSet', name);
}

export const replacing =
  (protection) =>
  ({ ns }, die) =>
    replace(ns, protection, () => sleep(die.between(0, 4000)));

/** One sync replaces all of them, and the guard too. The new process never sees the old ones. */
export const replaceAcrossKill = whileFrozen(async (stage) => {
  let leader = await newLeader(stage);
  const protections = [PROTECTIONS.application, PROTECTIONS.allowlist, PROTECTIONS.exemption];
  let allDeleted;
  let deleted = 0;
  const restarted = new Promise((resolve) => (allDeleted = resolve)).then(async () => {
    await kill(leader, stage);
    leader = await newLeader(stage);
    await sleep(3000);
  });
  const gap = () => {
    if (++deleted === protections.length) allDeleted();
    return restarted;
  };
  await Promise.all(protections.map((protection) => replace(stage.ns, protection, gap)));
  await kill(leader, stage);
});
