/** With `unlisted: remove` on every kind, the guard must take none of the operator's own keys. */
import { sandbox } from '../../test/support/index.ts';
import { KINDS, objectsIn } from './site.ts';

const CONTROL = 'scanner.example.net/control';
const config = { kinds: KINDS, unlisted: { action: 'remove' } };

async function lifeUnder(site, start) {
  const ns = await sandbox(site.plane);
  const guard = await ns[start]({ config });
  await site.deploy(ns, true);
  await site.scale(ns);
  await site.upgrade(ns);
  return { ns, guard };
}

export async function checkOwnKeys(site) {
  const lives = await Promise.all(
    ['startGuard', 'startGuardWithWebhook'].map((start) => lifeUnder(site, start)),
  );
  await site.sync();
  const objects = await objectsIn(lives[0].ns);
  const isTaking = ({ event }) => event === 'removed' || event === 'prevented';
  const taken = lives.flatMap(({ guard }) => guard.logged(isTaking));

  // A guard that takes nothing at all would pass, so each must take a foreign key.
  await site.operator.whileFrozen(async () => {
    for (const { ns, guard } of lives) {
      await ns.annotate('StatefulSet', site.owner.workload, { [CONTROL]: 'x' }, 'scanner');
      await guard.waitForLog((record) => isTaking(record) && record.msg.includes(CONTROL));
    }
  });
  for (const { ns } of lives) await site.release(ns);
  const keys = objects.flatMap(({ metadata, spec }) =>
    [metadata, spec?.template?.metadata].flatMap((each) => Object.keys(each?.annotations ?? {})),
  );
  return {
    ownKeys: { keys: keys.length, taken: taken.length },
    failures: taken.map(({ msg }) => `The guard took one of its keys. ${msg}`),
  };
}
