import { once, Semaphore } from 'es-toolkit';
import { startStep } from '../../kube/pace.ts';
import { SECOND } from '../../time.ts';

/** Resolves with the function that ends the turn. The heavy step must follow at once, with no wait before it. */
export type TakeTurn = () => Promise<() => void>;

// A turn that waits for the network must not hold up the next for long.
const HELD_AT_MOST = SECOND;

/** Lets heavy steps run one at a time, with a rest after each in which everything else goes on. */
export function heavyTurns(): TakeTurn {
  const turn = new Semaphore(1);
  return async () => {
    await turn.acquire();
    const restNeeded = startStep();
    const rested = new Promise((resolve) => setImmediate(() => setTimeout(resolve, restNeeded())));
    const end = once(() => {
      clearTimeout(overdue);
      void rested.then(() => turn.release());
    });
    const overdue = setTimeout(end, HELD_AT_MOST);
    return end;
  };
}
