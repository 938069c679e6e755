import {
  BehaviorSubject,
  defer,
  exhaustMap,
  filter,
  ignoreElements,
  merge,
  timer,
  type Observable,
} from 'rxjs';
import { messageOf } from '../errors.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../objects/objects.ts';
import { isoTime, SECOND } from '../time.ts';
import type { Connection } from './client.ts';
import { hasStatus } from './errors.ts';
import { ResourceClient } from './resource-client.ts';
import { LEASES } from './resource.ts';
import { listAndWatch } from './watch.ts';

export interface Leadership {
  /** False if the only replica leads without a Lease. */
  readonly isElected: boolean;
  readonly leading$: Observable<boolean>;
  /** True only while it is safe to write. It reads the clock, so it holds for a process that was frozen. */
  isLeading(): boolean;
}

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

const LEASE_SECONDS = 15;
// The other five seconds are for requests that are already on their way.
const WRITE_FOR = 10 * SECOND;
const RENEW_EVERY = 3 * SECOND;
// A dead link must be given up early enough for another try within the term.
const PROMPTLY = { deadline: 5 * SECOND };
const TICK = 500;

/** Leader election on a Lease. Expiry is measured on this process's own clock, so clocks need not agree. */
export class Election {
  readonly leading$ = new BehaviorSubject(false);
  readonly problem$ = new BehaviorSubject<string | undefined>(undefined);
  private readonly leases: ResourceClient;
  private seen?: { lease: KubeObject; at: number };
  private renewedAt = -Infinity;
  private triedAt = -Infinity;
  private attempt: Promise<void> = Promise.resolve();

  constructor(
    { client, namespace }: Connection,
    private readonly identity: string,
  ) {
    this.leases = new ResourceClient(client, LEASES, namespace);
  }

  isLeading(): boolean {
    return performance.now() - this.renewedAt < WRITE_FOR;
  }

  campaign(): Observable<never> {
    const released$ = listAndWatch({
      name: GUARD_NAME,
      locate: () => Promise.resolve(this.leases),
      convert: (lease) => lease,
    }).pipe(
      filter((event) => {
        if (event.type !== 'changed') return false;
        this.observe(event.item);
        return !textAt(event.item, ['spec', 'holderIdentity']);
      }),
    );
    const due$ = timer(0, TICK).pipe(
      filter(() => {
        this.announce();
        return performance.now() - this.triedAt >= RENEW_EVERY || (this.hasExpired() && !this.problem$.value);
      }),
    );
    return merge(due$, released$).pipe(
      exhaustMap(() => defer(() => (this.attempt = this.tryToLead()))),
      ignoreElements(),
    );
  }

  /** Lets a standby take over at once. Call it after the campaign and the last write have ended. */
  async resign(): Promise<void> {
    await this.attempt;
    if (!this.isLeading()) return;
    this.renewedAt = -Infinity;
    const lease = await this.leases.get(GUARD_NAME, PROMPTLY);
    if (specOf(lease).holderIdentity !== this.identity || !lease) return;
    await this.leases.replace({ ...lease, spec: { ...specOf(lease), holderIdentity: '' } }, PROMPTLY);
  }

  private async tryToLead(): Promise<void> {
    const started = (this.triedAt = performance.now());
    let lease: KubeObject | undefined;
    try {
      lease = await this.leases.get(GUARD_NAME, PROMPTLY);
      if (lease) this.observe(lease);
      // The holder of a deleted Lease may still be writing, so the last one seen keeps its time.
      const holder = specOf(this.seen?.lease).holderIdentity;
      if (holder && holder !== this.identity && !this.hasExpired()) {
        this.renewedAt = -Infinity;
      } else {
        this.observe(await this.leases.replace(this.claim(lease), PROMPTLY));
        // A term that has lapsed must be seen to end, so that the next one starts afresh.
        this.announce();
        this.renewedAt = started;
      }
      this.problem$.next(undefined);
    } catch (error) {
      // The loser of a race to create the Lease has sent an update without a version, which is a 422.
      const lostRace = hasStatus(error, 409) || (!lease && hasStatus(error, 422));
      if (!lostRace) this.problem$.next(messageOf(error));
    }
    this.announce();
  }

  private claim(lease: KubeObject | undefined): KubeObject {
    const { holderIdentity, acquireTime, leaseTransitions = -1 } = specOf(lease);
    const renewing = holderIdentity === this.identity;
    // The API server insists on six decimals.
    const now = isoTime(Date.now()).replace('Z', '000Z');
    const spec: LeaseSpec = {
      holderIdentity: this.identity,
      leaseDurationSeconds: LEASE_SECONDS,
      acquireTime: renewing ? acquireTime : now,
      renewTime: now,
      leaseTransitions: leaseTransitions + (renewing ? 0 : 1),
    };
    return { metadata: lease?.metadata ?? { name: GUARD_NAME }, spec };
  }

  private observe(lease: KubeObject): void {
    if (lease.metadata.resourceVersion === this.seen?.lease.metadata.resourceVersion) return;
    this.seen = { lease, at: performance.now() };
  }

  private hasExpired(): boolean {
    const { leaseDurationSeconds = LEASE_SECONDS } = specOf(this.seen?.lease);
    return this.seen !== undefined && performance.now() - this.seen.at > leaseDurationSeconds * SECOND;
  }

  private announce(): void {
    if (this.leading$.value !== this.isLeading()) this.leading$.next(this.isLeading());
  }
}

function specOf(lease: KubeObject | undefined): LeaseSpec {
  return lease?.spec ?? {};
}
