import { once, Semaphore } from 'es-toolkit';
import { SECOND } from '../../time.ts';

const MOST_RECONCILES = 64;
// Behind a slow webhook a patch takes many seconds, and no other namespace must wait for that.
const HELD_AT_MOST = SECOND;

export function reconcileSlots(): () => Promise<() => void> {
  const slots = new Semaphore(MOST_RECONCILES);
  return async () => {
    await slots.acquire();
    const free = once(() => {
      clearTimeout(overdue);
      slots.release();
    });
    const overdue = setTimeout(free, HELD_AT_MOST);
    return free;
  };
}
