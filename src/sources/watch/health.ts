import { shortList } from '../../text/phrases.ts';

/** How one kind's watch is doing. */
export interface HealthEvent {
  readonly type: 'HEALTH';
  readonly kind: string;
  readonly live: boolean;
  readonly problem?: string;
}

/** Knows which watches are not open. One that resumes has missed nothing, so only the end state needs a note. */
export class Health {
  private readonly closed: Map<string, string | undefined>;
  private readonly neverOpened: Set<string>;

  constructor(private readonly kinds: readonly string[]) {
    this.closed = new Map(kinds.map((kind) => [kind, undefined]));
    this.neverOpened = new Set(kinds);
  }

  /** Whether no watch is open. */
  get isBlind(): boolean {
    return this.kinds.length > 0 && this.closed.size === this.kinds.length;
  }

  /** Returns true once, when the last of the watches has opened for the first time. */
  update({ kind, live, problem }: HealthEvent): boolean {
    if (live) this.closed.delete(kind);
    else this.closed.set(kind, problem);
    return live && this.neverOpened.delete(kind) && this.neverOpened.size === 0;
  }

  /** To follow the counts in a line of status. */
  status(): string {
    return this.closed.size > 0 ? `; waiting for ${shortList([...this.closed.keys()], 2)}` : '';
  }

  closingNotes(): string[] {
    if (this.closed.size === 0) return [];
    const problem =
      [...this.closed.values()].find(Boolean) ?? 'the first list had not ended. Watch for longer.';
    return [
      `At the end, ${shortList([...this.closed.keys()], 9)} were not being watched, so changes may have been missed: ${problem}`,
    ];
  }
}
