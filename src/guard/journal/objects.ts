import { crc32 } from 'node:zlib';
import type { Connection } from '../../kube/client.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Resource } from '../../kube/resource.ts';
import type { Kind } from '../../objects/kinds.ts';
import type { Subject } from '../../objects/subject.ts';
import { timeOf, type JournalEntry } from '../../state/journal.ts';
import { DAY } from '../../time.ts';

/** The part of the controller's cache that the journal needs. */
interface Cached {
  ids(): string[];
  get(id: string): { readonly subject: Subject } | undefined;
  absenceOf(id: string): 'deleted' | 'unguarded' | 'unknown';
  resourceOf(kind: Kind): Resource | undefined;
}

export type Witness = Pick<JournalEntry, 'object' | 'uid'>;

// Objects share the slots, which bounds the memory. Sharing one can only make an object seem to have left later.
const SLOTS = 16_384;
// More than one, since an object may have been deleted just now.
const MOST_ASKED = 3;

/** What has become of the objects that the journal names, as far as this process has seen. */
export class JournaledObjects {
  private readonly deletions = new Map<number, number>();

  constructor(
    private readonly connection: Connection,
    private readonly cache: Cached,
  ) {}

  noteDeletion(object: string, now: number): void {
    this.deletions.set(crc32(object) % SLOTS, now);
  }

  isLongGone(entry: JournalEntry, now: number): boolean {
    const { object } = entry;
    const lastSeen = Math.max(timeOf(entry), this.deletions.get(crc32(object) % SLOTS) ?? 0);
    return now - lastSeen >= DAY && !this.cache.get(object) && this.cache.absenceOf(object) === 'deleted';
  }

  isCached({ object, uid }: Witness): boolean {
    return this.cache.get(object)?.subject.uid === uid;
  }

  /** Some objects that exist now. Those of `earlier` serve for as long as they do. */
  witnesses(earlier: readonly Witness[]): readonly Witness[] {
    if (earlier.filter((each) => this.isCached(each)).length >= MOST_ASKED) return earlier;
    const ids = this.cache.ids().slice(0, 3 * MOST_ASKED);
    return ids.map((object) => ({ object, uid: this.cache.get(object)?.subject.uid ?? '' }));
  }

  /** It asks the API server, since the cache may be behind. */
  async anyExists(entries: readonly Witness[]): Promise<boolean> {
    const { client, namespace } = this.connection;
    const cached = entries.flatMap((entry) => (this.isCached(entry) && this.cache.get(entry.object)) || []);
    for (const { subject } of [...new Set(cached)].slice(-MOST_ASKED)) {
      const resource = this.cache.resourceOf(subject.type);
      const objects = resource && new ResourceClient(client, resource, namespace);
      if ((await objects?.get(subject.name, { metadataOnly: true }))?.metadata.uid === subject.uid)
        return true;
    }
    return false;
  }
}
