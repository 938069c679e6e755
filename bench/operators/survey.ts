/** What the operator does about a foreign key in each place. The product is held to this. */
import { sandbox } from '../../test/support/index.ts';
import { ForeignKey, VALUE } from './foreign-key.ts';
import { objectsIn } from './site.ts';

const isPod = ({ kind }) => kind === 'Pod';
const hasTemplate = ({ spec }) => spec?.template !== undefined;

// Each group has an instance to itself, so that the answer to one key cannot take another with it.
const GROUPS = [
  { fields: ['annotations'], on: (object) => !isPod(object) },
  { fields: ['labels'], on: (object) => !isPod(object) },
  { fields: ['template.annotations'], on: hasTemplate },
  { fields: ['template.labels'], on: hasTemplate },
  { fields: ['annotations', 'labels'], on: isPod },
];

/** Resolves with that many namespaces, each with an instance that has come to rest. */
export async function newInstances(site, count) {
  const instances = await Promise.all(Array.from({ length: count }, () => sandbox(site.plane)));
  await Promise.all(instances.map((ns) => site.deploy(ns, true)));
  await site.settle(instances);
  return instances;
}

/**
 * Resolves with the keys, each with its fate, and leaves them in `site.surveyed` for the later parts. `whileAllStand`
 * runs before the operator has seen any key. Each key is written `rounds` times.
 */
export async function survey(site, { rounds = 1, whileAllStand, beforeRelease } = {}) {
  const { owner, operator } = site;
  const groups = (owner.managers ?? ['scanner']).flatMap((manager) =>
    GROUPS.map((group) => ({ ...group, manager })),
  );
  const instances = await newInstances(site, groups.length);
  const keys = [];
  for (const [index, { fields, on, manager }] of groups.entries()) {
    const ns = instances[index];
    for (const { kind, metadata } of (await objectsIn(ns)).filter(on))
      keys.push(
        ...fields.map((field) => new ForeignKey(site, ns, { kind, name: metadata.name, field, manager })),
      );
  }
  const forEachInstance = (step) => Promise.all(instances.map(step));
  const forEachKey = (step) => Promise.all(keys.map((key) => key[step]()));

  async function write(round) {
    // A new value wakes an owner that has no period. In a template it would be a rollout of its own.
    await Promise.all(keys.map((key) => key.write(key.inTemplate ? VALUE : `${VALUE}-${round}`)));
    // The write's own rollout ends before the owner sees the key, so any later one is the owner's.
    await forEachInstance(site.rolledOut);
  }
  await operator.whileFrozen(async () => {
    await write(0);
    await forEachKey('look');
    await whileAllStand?.(instances);
  });
  await site.sync();
  await site.settle(instances);
  await forEachKey('afterSync');
  for (let round = 1; round < rounds; round++) {
    await operator.whileFrozen(() => write(round));
    await site.settle(instances);
  }
  await forEachKey('look');
  await forEachInstance(site.upgrade);
  await site.sync();
  await forEachKey('afterUpgrade');
  await beforeRelease?.();
  await forEachInstance(site.release);
  return (site.surveyed = keys);
}
