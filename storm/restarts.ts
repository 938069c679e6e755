/** Faults in which the leader is killed. The long-lived guard is frozen meanwhile, so new processes do the work. */
import { setTimeout as sleep } from 'node:timers/promises';
import { EVERYWHERE } from './cast.ts';
import { GRACE } from './checker.ts';

export async function newLeader({ startReplica }) {
  const replica = await startReplica();
  await replica.guard.waitForLog({ event: 'leading' }, 120_000);
  return replica;
}

export async function kill({ guard, proxy }, { readJournal }) {
  await guard.kill();
  proxy.close();
  await readJournal();
}

function wake({ guard, restarts }) {
  guard.signal('SIGCONT');
  restarts.push({ replica: 'replica-1', from: Date.now(), by: Date.now() + GRACE });
}

export const whileFrozen = (strike) => async (stage, die) => {
  stage.guard.signal('SIGSTOP');
  await strike(stage, die);
  wake(stage);
};

/** Kills it when it has begun to remove the keys of a burst. */
async function killInBurst(replica, stage, die) {
  const { crowd } = stage;
  const begun = () => replica.guard.logged({ event: 'removed' }).length;
  const [enough, deadline] = [begun() + die.between(1, 25), Date.now() + 5000];
  const burst = crowd.slots.map((slot) =>
    crowd.annotate(slot, { [EVERYWHERE[0]]: `burst-${die.between(0, 1e9)}` }, 'scanner'),
  );
  while (begun() < enough && Date.now() < deadline) await sleep(2);
  await Promise.all([kill(replica, stage), ...burst]);
}

/** The long-lived guard is frozen out of its Lease, and wakes while its successor leads. */
export async function failOver(stage, die) {
  stage.guard.signal('SIGSTOP');
  const successor = await newLeader(stage);
  await sleep(GRACE + 1000);
  wake(stage);
  await sleep(die.between(1500, 5000));
  await killInBurst(successor, stage, die);
}

/** The second process has only what the first one stored. */
export const killTwice = whileFrozen(async (stage, die) => {
  for (let round = 0; round < 2; round++) {
    const leader = await newLeader(stage);
    await sleep(die.between(1000, 4000));
    await killInBurst(leader, stage, die);
  }
});
