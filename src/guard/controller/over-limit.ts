/** Keeps the objects of a namespace that is past a limit from being judged, and says so. */
import { distinctUntilChanged, filter, ignoreElements, interval, map, tap, type Observable } from 'rxjs';
import { objectLabel } from '../../objects/subject.ts';
import { SECOND } from '../../time.ts';
import { status, type Emit, type Outcome, type Status } from '../outcomes/outcome.ts';
import type { Reconcile } from '../../kube/work-queue.ts';
import type { Cache } from './cache.ts';
import type { InputCache } from './inputs.ts';
import { allowlistExcess, isHeavy } from './limits.ts';
import { NO_ROOM, type MemoryAccount } from './memory.ts';
import type { TakeTurn } from './turns.ts';

export interface LimitParts {
  readonly cache: Cache;
  readonly inputs: Pick<InputCache, 'current'>;
  readonly memory: MemoryAccount;
  readonly takeTurn?: TakeTurn;
}

const LOOK_EVERY = 5 * SECOND;

export function withinLimits(
  parts: LimitParts,
  reconcile: Reconcile<Outcome | Status>,
): Reconcile<Outcome | Status> {
  const { cache, inputs, memory, takeTurn } = parts;
  return async (id, emit, ...rest) => {
    const subject = cache.get(id)?.subject;
    const endTurn =
      takeTurn && subject && isHeavy(subject, inputs.current.config) ? await takeTurn() : undefined;
    try {
      // A deleted object is always released, since that makes room.
      if (cache.get(id) && (memory.isExhausted || leftAlone(id, parts, emit))) return undefined;
      return await reconcile(id, emit, ...rest);
    } finally {
      endTurn?.();
    }
  };
}

function leftAlone(id: string, { cache, inputs }: LimitParts, emit: Emit): boolean {
  const entry = cache.get(id);
  const excess = entry && (entry.leftAlone ?? allowlistExcess(entry.subject, inputs.current.config));
  if (!excess) return false;
  const { type, name, uid } = entry.subject;
  const summary = `The guard leaves ${objectLabel(entry.subject)} as it is. ${excess.why}`;
  const report = {
    type: 'over-limit',
    object: { type, name, uid },
    summary,
    next: excess.next,
    see: 'log',
  } as const;
  emit(status(id, [report], ['fight', 'polluted', 'lost']));
  return true;
}

/** Announces a namespace whose memory is used up. */
export function memoryConditions({ cache, memory }: LimitParts): Observable<Status> {
  const summary = `${NO_ROOM.why} The guard leaves some of its objects as they are. Other namespaces are not affected.`;
  return interval(LOOK_EVERY).pipe(
    map(() => cache.isIncomplete || memory.wasExhausted),
    distinctUntilChanged(),
    map((full) =>
      status('namespace', [
        full ? { type: 'over-limit', summary, next: NO_ROOM.next, see: 'log' } : undefined,
      ]),
    ),
  );
}

/** Emits when the objects that were passed over for lack of memory can be judged again. */
export function roomAgain({ memory }: LimitParts): Observable<unknown> {
  return interval(LOOK_EVERY).pipe(filter(() => memory.hasRecovered()));
}

/** Keeps the account charged with what something else holds, for as long as it is subscribed. */
export function chargeFor(bytesHeld: () => number, memory: MemoryAccount): Observable<never> {
  let charged = 0;
  const charge = (bytes: number): void => {
    memory.charge(bytes - charged);
    charged = bytes;
  };
  return interval(LOOK_EVERY).pipe(
    tap({ next: () => charge(bytesHeld()), finalize: () => charge(0) }),
    ignoreElements(),
  );
}
