import type { Config } from '../config/schema.ts';
import { fitting } from '../state/format.ts';
import { SECTION_BYTES, type State } from '../state/stored.ts';
import type { Moment } from './breaker.ts';

type Stored = State['stops'];

/** The two stops that only a person lifts: a patch that changed a generation, and too many `unlisted` removals. */
export class Stops {
  suspension: Stored['suspension'];
  unlisted: Stored['unlisted'];
  private unlistedObjects = new Map<string, number>();

  constructor(private readonly onChange: (urgent: boolean) => void) {}

  suspend(suspension: NonNullable<Stored['suspension']>): void {
    this.suspension ??= suspension;
    this.onChange(true);
  }

  /** Takes one of the window's places before the patch is sent, so that parallel patches cannot pass the limit. */
  admitUnlisted(id: string, resumed: string, { now, settings }: Moment): boolean {
    if (this.unlisted) return false;
    for (const [object, time] of this.unlistedObjects) {
      if (now - time < settings.window) break;
      this.unlistedObjects.delete(object);
    }
    if (this.unlistedObjects.has(id)) return true;
    const admitted = this.unlistedObjects.size < settings.unlistedObjects;
    if (admitted) this.unlistedObjects.set(id, now);
    else this.unlisted = { limit: settings.unlistedObjects, resumed };
    this.onChange(true);
    return admitted;
  }

  /** Lifts what a `resume` or a new configuration has answered. A deleted control ConfigMap is no `resume`. */
  lift(resumed: string, config: Config): void {
    const answered = (stop: { resumed: string }): boolean => resumed !== '' && resumed !== stop.resumed;
    if (this.suspension && answered(this.suspension)) {
      this.suspension = undefined;
      this.onChange(true);
    }
    const { unlisted } = this;
    if (!unlisted) return;
    if (
      answered(unlisted) ||
      config.breaker.unlistedObjects > unlisted.limit ||
      config.unlisted.action !== 'remove'
    ) {
      if (answered(unlisted)) this.unlistedObjects.clear();
      this.unlisted = undefined;
      this.onChange(true);
    }
  }

  snapshot(): Stored {
    const unlistedObjects = fitting(this.unlistedObjects, SECTION_BYTES.stops).kept;
    return { suspension: this.suspension, unlisted: this.unlisted, unlistedObjects };
  }

  restore(stored: Stored): void {
    this.suspension = stored.suspension ?? this.suspension;
    this.unlisted = stored.unlisted ?? this.unlisted;
    this.unlistedObjects = new Map(stored.unlistedObjects);
  }
}
