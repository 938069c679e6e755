import type { BreakerSettings, Config } from '../config/schema.ts';
import { isResumed, stopsInForce, type Stops } from '../policy/gate.ts';
import { fitting } from './format.ts';
import { SECTION_BYTES, type State } from './stored.ts';

/** `busy`: the places left are taken by writes that may yet fail. */
export type UnlistedRoom = 'free' | 'busy' | 'full';

/** The stops, and the objects that count towards the limit of `unlisted`. */
export class StopState {
  private stops: Stops = {};
  /** Oldest first. */
  private counted = new Map<string, number>();
  private readonly reserved = new Set<string>();

  constructor(private readonly onChange?: () => void) {}

  get current(): Stops {
    return this.stops;
  }

  /** A stop that is in force keeps its first cause. */
  add(stops: Stops): void {
    const { suspension = stops.suspension, unlisted = stops.unlisted } = this.stops;
    this.set({ suspension, unlisted });
  }

  /** Forgets what has ended, so that it cannot come back when the control ConfigMap is deleted. */
  lift(resumed: string, config: Config): void {
    if (this.stops.unlisted && isResumed(this.stops.unlisted, resumed)) this.counted.clear();
    this.set(stopsInForce(this.stops, resumed, config));
  }

  roomFor(id: string, { window, unlistedObjects }: BreakerSettings, now: number): UnlistedRoom {
    for (const [object, time] of this.counted) {
      if (now - time < window) break;
      this.counted.delete(object);
    }
    if (this.counted.has(id) || this.counted.size + this.reserved.size < unlistedObjects) return 'free';
    return this.counted.size < unlistedObjects ? 'busy' : 'full';
  }

  /** Holds a place while a write is on its way, so that parallel writes cannot pass the limit. */
  reserve(id: string): void {
    if (!this.counted.has(id)) this.reserved.add(id);
  }

  /** Gives the place back, unless the write has landed or may have. */
  release(id: string, landedAt: number | undefined): void {
    this.reserved.delete(id);
    if (landedAt === undefined || this.counted.has(id)) return;
    this.counted.set(id, landedAt);
    this.onChange?.();
  }

  snapshot(): State['stops'] {
    return { ...this.stops, unlistedObjects: fitting(this.counted, SECTION_BYTES.stops).kept };
  }

  restore({ unlistedObjects, suspension, unlisted }: State['stops']): void {
    this.stops = {
      suspension: suspension ?? this.stops.suspension,
      unlisted: unlisted ?? this.stops.unlisted,
    };
    this.counted = new Map(unlistedObjects);
  }

  private set(stops: Stops): void {
    const { suspension, unlisted } = this.stops;
    if (stops.suspension === suspension && stops.unlisted === unlisted) return;
    this.stops = stops;
    this.onChange?.();
  }
}
