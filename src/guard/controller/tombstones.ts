import { MEBIBYTE } from '../../files.ts';
import { subjectBytes } from '../../objects/size.ts';
import type { Subject } from '../../objects/subject.ts';
import type { MemoryAccount } from './memory.ts';
import { nameOnly } from './outline.ts';

const MOST_TOMBSTONES = 1000;
const MOST_BYTES = 2 * MEBIBYTE;

/** The last versions of deleted objects. The uid shows a recreation, and the keys may show its cause. */
export class Tombstones {
  private readonly subjects = new Map<string, Subject>();
  /** The sizes of those that still have their keys, oldest first. */
  private readonly whole = new Map<string, number>();
  private bytes = 0;

  constructor(private readonly memory: Pick<MemoryAccount, 'charge'>) {}

  add(id: string, subject: Subject): void {
    this.take(id);
    const bytes = subjectBytes(subject);
    this.subjects.set(id, subject);
    this.whole.set(id, bytes);
    this.bytes += bytes;
    this.memory.charge(bytes);
    if (this.subjects.size > MOST_TOMBSTONES) this.take(this.subjects.keys().next().value ?? '');
    for (const oldest of this.whole.keys()) {
      if (this.bytes <= MOST_BYTES) break;
      const old = this.subjects.get(oldest);
      if (old) this.subjects.set(oldest, nameOnly(old));
      this.release(oldest);
    }
  }

  take(id: string): Subject | undefined {
    const subject = this.subjects.get(id);
    this.subjects.delete(id);
    this.release(id);
    return subject;
  }

  private release(id: string): void {
    const bytes = this.whole.get(id) ?? 0;
    this.whole.delete(id);
    this.bytes -= bytes;
    this.memory.charge(-bytes);
  }
}
