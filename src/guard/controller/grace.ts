/** Tools replace an object by deleting and creating it. So what a deleted object protected stays for a while. */
import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import { bytesOf } from '../../objects/size.ts';
import type { Control } from '../../state/control.ts';
import { MINUTE } from '../../time.ts';
import { MOST_APPLICATION_BYTES } from './limits.ts';

export const GRACE = MINUTE;

// After a stored name: an object of that name exists again, and protects less than the one that was deleted.
const REPLACED = ' (replaced)';

/** An Application or a ConfigMap that keeps the guard from removing keys. */
export interface Protector<T> {
  readonly name: string;
  readonly uid: string;
  readonly value: T;
}

/** `value` is absent if only its name is known, from the stored state. It may then have protected anything. */
type Known<T> = Pick<Protector<T>, 'name'> & Partial<Protector<T>>;

export interface GraceRules<T> {
  readonly protects: (value: T) => boolean;
  /** What still holds of a deleted value, now that its name has `current`. `edited` is false for a creation. */
  readonly remains: (deleted: T, current: T, edited: boolean) => T | undefined;
  /** Whether `current` ends the wait for a deleted value that is unknown. */
  readonly replaces: (current: T) => boolean;
}

/** An edit acts at once, also on an object that has just been replaced. */
export function untilEdited<T>(): GraceRules<T> {
  return {
    protects: () => true,
    replaces: () => true,
    remains: (deleted, current, edited) =>
      edited || isDeepStrictEqual(deleted, current) ? undefined : deleted,
  };
}

/** Any command makes the control ConfigMap again, and only `resume` means that the pause should end. */
export const CONTROL_GRACE: GraceRules<Control> = {
  protects: ({ pause, exemptions }) => pause !== null || exemptions.length > 0,
  replaces: ({ resumed }) => resumed !== '',
  remains: (deleted, current) => {
    const resumed = current.resumed !== '' && current.resumed !== deleted.resumed;
    const back = new Set(current.exemptions.map(({ object, key }) => `${object} ${key}`));
    return {
      ...deleted,
      pause: resumed || current.pause ? null : deleted.pause,
      exemptions: deleted.exemptions.filter(({ object, key }) => !back.has(`${object} ${key}`)),
    };
  },
};

/** The protectors of one source: those that exist, and those that were deleted less than `GRACE` ago. */
export class Protectors<T> {
  private existing = new Map<string, Known<T>>();
  private deleted: (Known<T> & { readonly until: number })[] = [];

  /** Past `mostDeleted`, or as much memory as those that exist may take, it keeps only the fact that some are gone. */
  constructor(
    private readonly rules: GraceRules<T>,
    private readonly mostDeleted: number,
  ) {}

  /** What a guard that starts now must wait for, if it finds it gone. */
  get names(): string[] {
    const existing = [...this.existing.values()].filter((each) => this.protects(each));
    const deleted = this.deleted.map(({ name }) => (this.existing.has(name) ? name + REPLACED : name));
    return uniq([...existing.map(({ name }) => name), ...deleted]);
  }

  /** The values that hold beside those that exist. */
  get lingering(): T[] | 'unknown' {
    const values = this.deleted.flatMap(({ value }) => (value === undefined ? [] : [value]));
    return values.length === this.deleted.length ? values : 'unknown';
  }

  get nextEnd(): number {
    return this.deleted[0]?.until ?? Infinity;
  }

  /** Takes these to have existed until now. */
  recall(names: readonly string[]): void {
    for (const name of names) if (!this.existing.has(name)) this.existing.set(name, { name });
  }

  /** `items` is absent while they cannot be read. Returns the names whose grace starts now. */
  update(items: readonly Protector<T>[] | undefined, now: number): string[] {
    this.deleted = this.deleted.filter(({ until }) => now < until);
    if (!items) return [];
    const before = this.existing;
    const current = new Map(items.map((item) => [item.name, item]));
    this.existing = current;
    const gone = [...before.values()].filter((each) => {
      const uid = current.get(each.name)?.uid;
      return (uid === undefined || uid !== (each.uid ?? uid)) && this.protects(each);
    });

    this.deleted = [...this.deleted, ...gone.map((each) => ({ ...each, until: now + GRACE }))].flatMap(
      (each) => {
        const name = each.name.replace(REPLACED, '');
        const [item, earlier] = [current.get(name), before.get(name)];
        if (!item) return each;
        const edited = earlier?.uid === item.uid && !isDeepStrictEqual(earlier.value, item.value);
        if (each.value === undefined)
          return (edited || name === each.name) && this.rules.replaces(item.value) ? [] : each;
        const value = this.rules.remains(each.value, item.value, edited);
        return value !== undefined && this.rules.protects(value) ? { ...each, value } : [];
      },
    );
    const started = gone.filter(({ name }) => this.deleted.some((each) => each.name === name));
    const isTooLarge = gone.length > 0 && bytesOf(this.deleted) > MOST_APPLICATION_BYTES;
    if (this.deleted.length > this.mostDeleted || isTooLarge)
      this.deleted = [{ name: '*', until: now + GRACE }];
    return started.slice(0, this.mostDeleted).map(({ name }) => name);
  }

  private protects({ value }: Known<T>): boolean {
    return value === undefined || this.rules.protects(value);
  }
}
