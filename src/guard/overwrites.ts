import { heldByOwner, metadataAnnotations, type Subject } from '../policy/subject.ts';
import type { State } from '../state/stored.ts';
import type { Transition } from './inventory.ts';

/** Keys that an owner held until another manager took them. managedFields forgets that, so the guard must not. */
export class Overwrites {
  private readonly objects = new Map<string, { uid: string; keys: Set<string> }>();

  constructor(private readonly onChange: (urgent: boolean) => void) {}

  ids(): string[] {
    return [...this.objects.keys()];
  }

  of(id: string, subject: Subject): ReadonlySet<string> | undefined {
    const known = this.objects.get(id);
    return known?.uid === subject.uid ? known.keys : undefined;
  }

  observe({ id, before, after }: Transition): void {
    if (!after) return this.forget(id);
    const known = this.of(id, after);
    const earlier = before?.uid === after.uid ? before : undefined;
    if (!known && !earlier) return;

    const heldBefore = earlier && metadataAnnotations(earlier);
    const keys = [...metadataAnnotations(after).values()]
      .filter((annotation) => annotation.known?.class !== 'protected' && !heldByOwner(after, annotation))
      .filter(({ key }) => {
        const previous = heldBefore?.get(key);
        return known?.has(key) || (earlier && previous && heldByOwner(earlier, previous));
      })
      .map(({ key }) => key);

    if (keys.length === 0) return this.forget(id);
    if (keys.length === known?.size && keys.every((key) => known.has(key))) return;
    this.objects.set(id, { uid: after.uid, keys: new Set(keys) });
    this.onChange(true);
  }

  forget(id: string): void {
    if (this.objects.delete(id)) this.onChange(false);
  }

  snapshot(): State['overwritten'] {
    return [...this.objects].map(([object, { uid, keys }]) => ({ object, uid, keys: [...keys] }));
  }

  /** Adds to what this replica has seen itself. */
  restore(stored: State['overwritten']): void {
    for (const { object, uid, keys } of stored) {
      const seen = this.objects.get(object);
      if (!seen || seen.uid === uid)
        this.objects.set(object, { uid, keys: new Set([...keys, ...(seen?.keys ?? [])]) });
    }
  }
}
