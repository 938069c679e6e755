import { textAt } from '../../objects/objects.ts';
import { findAnnotation, type ObjectChange, type Subject } from '../../objects/subject.ts';
import type { CacheEntry } from './cache.ts';
import { changesOf, type Landed, type Patch } from './patch.ts';

export interface SentPatch {
  readonly entry: CacheEntry;
  readonly patch: Patch;
  /** The control ConfigMap's, when the patch was planned. */
  readonly resumed: string;
}

interface Expectation extends SentPatch {
  answer?: 'landed' | 'lost';
  /** The next version of the object, or null if it was deleted, once the watch has brought that. */
  shown?: Subject | null;
}

/** The patches that the watch has not shown yet. Where an answer is lost, the watch is all there is to go by. */
export class Expectations {
  private readonly sent = new Map<string, Expectation>();

  /** True while the cache still holds the version that a patch has replaced. */
  awaitsWatch(id: string): boolean {
    return this.sent.get(id)?.answer === 'landed';
  }

  expect(id: string, { entry, patch, resumed }: SentPatch): void {
    // If a retry is refused, that may be because the first try landed.
    const earlier = this.sent.get(id);
    this.sent.set(id, { entry, patch, resumed, answer: earlier?.answer === 'lost' ? 'lost' : undefined });
  }

  /** `unchanged`: admission undid the whole write, which then brings no event. */
  answered(id: string, answer: 'landed' | 'unchanged' | 'refused' | 'lost'): void {
    const sent = this.sent.get(id);
    if (!sent) return;
    if (answer === 'lost' || (answer === 'refused' && sent.answer === 'lost')) sent.answer = 'lost';
    else if (answer === 'landed' && sent.shown === undefined) sent.answer = 'landed';
    else this.sent.delete(id);
  }

  /** Returns the keys that the guard itself changed in this step. */
  observe({ id, after }: ObjectChange): ReadonlySet<string> | undefined {
    const sent = this.sent.get(id);
    if (!sent || sent.shown !== undefined) return undefined;
    sent.shown = after?.uid === sent.entry.subject.uid ? after : null;
    if (sent.answer === 'landed') this.sent.delete(id);
    return new Set(changesOf(sent.patch).keys());
  }

  /** A patch whose answer was lost, once the watch shows that it landed. It is given out once. */
  takeLanded(id: string): (SentPatch & { landed: Landed }) | undefined {
    const sent = this.sent.get(id);
    if (sent?.answer !== 'lost' || sent.shown === undefined) return undefined;
    this.sent.delete(id);
    const { shown, patch } = sent;
    if (!shown) return undefined;
    const valueOf: Landed['valueOf'] = ({ key, label }) =>
      label ? textAt(shown.labels, [key]) : findAnnotation(shown, key)?.value;
    const landed =
      [...changesOf(patch)].every(([key, value]) => valueOf({ key }) === (value ?? undefined)) &&
      patch.restore.every((key) => valueOf(key) === key.value);
    return landed ? { ...sent, landed: { ...shown, valueOf } } : undefined;
  }
}
