/** Writes one canary at a time, follows the object as `watch` does, and takes the canary off again. */
import { setTimeout } from 'node:timers/promises';
import { identity } from 'es-toolkit';
import {
  BehaviorSubject,
  delay,
  filter,
  firstValueFrom,
  fromEvent,
  map,
  merge,
  Subject,
  timer,
  type Observable,
  type Subscription,
} from 'rxjs';
import { endsCanary, observationOf, type Observation, type Sighting } from '../../diagnosis/canary.ts';
import { lostPods, writeBetween } from '../../diagnosis/conflict/write.ts';
import { removalCommand } from '../../diagnosis/fixes/removal.ts';
import { messageOf, UserError } from '../../errors.ts';
import { hasStatus } from '../../kube/errors.ts';
import { GUARD_NAME, nest, valueAt, type KeyField, type KubeObject } from '../../objects/objects.ts';
import { objectLabel } from '../../objects/subject.ts';
import type { SavedObject } from '../../sources/saved/schema.ts';
import { followCluster } from '../../sources/watch/cluster.ts';
import type { ObjectEvent } from '../../sources/watch/events.ts';
import { SECOND } from '../../time.ts';
import { Tools } from '../../tools/tools.ts';
import { printNotes, type Terminal } from '../../views/terminal/output.ts';
import { canaryLines } from '../../views/terminal/probe.ts';
import { canaryAt, canaryPath, hasReadyPods, type Target } from './target.ts';

// What follows a removal, such as a restart, comes within this time. It also parts one canary from the next.
const AFTERMATH = 5 * SECOND;
// The first list, or the return of an object that its owner has deleted.
const APPEARS_WITHIN = 30 * SECOND;
const ATTEMPTS = 5;
// A measurement must not lean on what the entries say.
const NO_TOOLS = new Tools([]);

export class Trials {
  /** Undefined while the object does not exist, or is being deleted. */
  private readonly object$ = new BehaviorSubject<SavedObject | undefined>(undefined);
  private readonly sightings$ = new Subject<Omit<Sighting, 'after'>>();
  private readonly subscription: Subscription;
  private last?: SavedObject;
  private isBlind = false;

  constructor(
    private readonly target: Target,
    private readonly duration: number,
    private readonly stop$: Observable<unknown>,
    private readonly say: (lines: readonly string[]) => void,
    private readonly terminal: Terminal,
  ) {
    const collections = { readable: [target.collection], refusals: [] };
    this.subscription = followCluster(collections, target.subject.name, identity).subscribe((event) => {
      if (event.type === 'HEALTH') this.isBlind = !event.live;
      else if (event.type === 'NOTE') printNotes([event.message]);
      else this.take(event);
    });
  }

  close(): void {
    this.subscription.unsubscribe();
  }

  /** Undefined if the user has stopped it before this canary. */
  async run(field: KeyField): Promise<Observation | undefined> {
    const { subject } = this.target;
    if (!(await this.isCalm())) return undefined;
    this.say(canaryLines(field, removalCommand(subject, [canaryAt(field)]), this.terminal));

    const [sightings, started] = [[] as Sighting[], Date.now()];
    const sightings$ = this.sightings$.pipe(
      map((sighting) => ({ ...sighting, after: Date.now() - started })),
    );
    const recording = sightings$.subscribe((sighting) => sightings.push(sighting));
    const ended$ = sightings$.pipe(
      filter((sighting) => endsCanary(sighting, field)),
      delay(Math.min(AFTERMATH, this.duration)),
    );
    const end = new AbortController();
    const watched = this.first(ended$, timer(this.duration), fromEvent(end.signal, 'abort'));
    try {
      const stored = await this.patch(field, 'canary');
      if (valueAt(stored, canaryPath(subject.type.kind, field)) === undefined)
        return { field, outcome: 'not-stored', after: 0 };
      await watched;
      if (this.isBlind)
        throw new UserError(
          `the watch of ${objectLabel(subject)} is broken, so nothing is known of this canary. Try again.`,
        );
      const observation = observationOf(field, sightings, Date.now() - started);
      return this.object$.value || observation.reaction
        ? observation
        : { field, outcome: 'deleted', after: observation.after };
    } finally {
      end.abort();
      recording.unsubscribe();
      // Also after an error, since a write whose answer was lost may have landed.
      await this.takeOff(field);
    }
  }

  private async takeOff(field: KeyField): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return void (await this.patch(field, null));
      } catch (error) {
        if (hasStatus(error, 404)) return;
        const command = removalCommand(this.target.subject, [canaryAt(field)]);
        if (attempt === ATTEMPTS)
          throw new UserError(`the canary may still be there: ${messageOf(error)}. Take it off: ${command}`);
      }
      await setTimeout(SECOND);
    }
  }

  /** Waits for the object, and for the end of what the last canary set off. */
  private async isCalm(): Promise<boolean> {
    const [isFirst, exists$] = [!this.last, this.object$.pipe(filter(Boolean))];
    if (!isFirst) await this.first(timer(Math.min(AFTERMATH, this.duration / 2)));
    await this.first(exists$, timer(APPEARS_WITHIN));
    if (this.target.isReady) await this.first(exists$.pipe(filter(hasReadyPods)), timer(this.duration));
    if ((await this.first(timer(0))) === 'stopped') return false;
    if (this.object$.value) return true;
    throw new UserError(`${objectLabel(this.target.subject)} is gone, so no more canaries are written.`);
  }

  private first(...sources: Observable<unknown>[]): Promise<unknown> {
    return firstValueFrom(merge(this.stop$.pipe(map(() => 'stopped')), ...sources));
  }

  private patch(field: KeyField, value: string | null): Promise<KubeObject> {
    const { collection, subject } = this.target;
    // Under the guard's own name, the canary would look like a key that `undo` has put back.
    const fieldManager = `${GUARD_NAME}-probe`;
    return collection.patch(subject.name, nest(canaryPath(subject.type.kind, field), value), {
      fieldManager,
    });
  }

  private take({ type, object }: ObjectEvent): void {
    const [was, is] = [this.last, object.unpack()];
    if (type === 'DELETED' || is.metadata.deletionTimestamp) return this.object$.next(undefined);
    this.last = is;
    this.object$.next(is);
    if (was)
      this.sightings$.next({
        write: writeBetween(object.id, was, is, type === 'ADDED', NO_TOOLS),
        lostPods: lostPods(was, is),
      });
  }
}
