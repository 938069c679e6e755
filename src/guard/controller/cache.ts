import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import {
  distinctUntilChanged,
  filter,
  finalize,
  interval,
  merge,
  mergeMap,
  startWith,
  switchMap,
  type Observable,
} from 'rxjs';
import type { Config } from '../../config/schema.ts';
import type { Connection } from '../../kube/client.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Resource } from '../../kube/resource.ts';
import { listAndWatch, type Watch, type WatchEvent } from '../../kube/watch.ts';
import type { ReconcileRequest } from '../../kube/work-queue.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import { qualifiedKind, type Kind } from '../../objects/kinds.ts';
import { objectId } from '../../objects/subject.ts';
import { SECOND } from '../../time.ts';
import type { Tools } from '../../tools/tools.ts';
import { AbsentKind, type Discovery } from './discovery.ts';
import type { MemoryAccount } from './memory.ts';
import { kindIn, ObjectStore, type CacheEntry, type OnChange } from './object-store.ts';

export type { CacheEntry };

/** The id of an object that the store has taken in, or has dropped. */
type Stored = string | undefined;

const LOOK_FOR_ROOM_EVERY = 5 * SECOND;

/** The newest known version of every guarded object. */
export class Cache {
  private readonly store: ObjectStore;
  /** For each kind, the spelling from the configuration whose watch serves it. */
  private readonly kinds = new Map<string, { spelling: string; client: ResourceClient }>();
  private spellings: readonly string[] = [];
  /** Missing from a new list. They are reconciled once the watch is live, since a blind guard releases nothing. */
  private vanished: string[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly discovery: Discovery,
    private readonly health: WatchHealth,
    private readonly memory: MemoryAccount,
  ) {
    this.store = new ObjectStore(memory);
  }

  /** Whether there are objects of which the namespace has no room to keep even the name. */
  get isIncomplete(): boolean {
    return [...this.store.incomplete].some((kind) => this.kinds.has(kind));
  }

  get size(): number {
    return this.store.entries.size;
  }

  ids(): string[] {
    return [...this.store.entries.keys()];
  }

  get(id: string): CacheEntry | undefined {
    return this.store.entries.get(id);
  }

  /** The kind as the cluster serves it, if it is guarded. */
  resourceOf(kind: Kind): Resource | undefined {
    return this.kinds.get(qualifiedKind(kind))?.client.resource;
  }

  /** The client to patch with, unless the watch of this kind is broken. */
  clientFor(kind: Kind): ResourceClient | undefined {
    const source = this.kinds.get(qualifiedKind(kind));
    return source && this.health.isSynced(source.spelling) ? source.client : undefined;
  }

  /** Why an object is not in the cache. */
  absenceOf(id: string): 'deleted' | 'unguarded' | 'unknown' {
    const source = this.kinds.get(kindIn(id));
    if (source && this.store.incomplete.has(kindIn(id))) return 'unknown';
    if (source) return this.health.isSynced(source.spelling) ? 'deleted' : 'unknown';
    return this.isSynced() ? 'unguarded' : 'unknown';
  }

  /** Fills the cache, shows `onChange` every version, and names each object that needs reconciling. */
  watch(
    config$: Observable<Pick<Config, 'kinds' | 'tools'>>,
    onChange: OnChange,
  ): Observable<ReconcileRequest> {
    return config$.pipe(
      // A subject holds what the tools said of it, and not its object. So other tools need a new list.
      distinctUntilChanged(isDeepStrictEqual, ({ kinds, tools }): unknown => [kinds, tools.own]),
      switchMap(({ kinds, tools }) => {
        this.spellings = uniq(kinds);
        this.kinds.clear();
        return merge(...this.spellings.map((spelling) => this.watchKind(spelling, tools, onChange)));
      }),
      finalize(() => this.memory.close()),
    );
  }

  private isSynced(): boolean {
    return this.spellings.every((spelling) => this.health.isSynced(spelling));
  }

  private watchKind(spelling: string, tools: Tools, onChange: OnChange): Observable<ReconcileRequest> {
    const { client, namespace } = this.connection;
    const generation = this.spellings;
    let kind = '';
    let isListing = true;
    const locate = async (): Promise<ResourceClient | undefined> => {
      const resource = await this.discovery.guardable(spelling).catch((error: unknown) => {
        this.health.setAbsent(spelling, error instanceof AbsentKind);
        throw error;
      });
      this.health.setAbsent(spelling, false);
      const resources = new ResourceClient(client, resource, namespace);
      kind = qualifiedKind(resources.resource);
      // "sts" and "StatefulSet" are one kind, and two watches would deliver its versions out of order.
      const taken = (this.kinds.get(kind)?.spelling ?? spelling) !== spelling;
      if (taken || generation !== this.spellings) return undefined;
      isListing = true;
      this.store.wanted.delete(kind);
      this.kinds.set(kind, { spelling, client: resources });
      return resources;
    };
    // Each object goes into the store as it is read, so that a list never takes more than the store has room for.
    const convert: Watch<Stored>['convert'] = (object, type, deleted) => {
      if (!deleted) return this.store.put(type, object, tools, onChange);
      const id = objectId({ type, name: object.metadata.name });
      this.store.drop(id, onChange);
      return id;
    };
    const hasRoomAgain = (): boolean => {
      const wanted = this.store.wanted.get(kind);
      return !isListing && wanted !== undefined && !this.memory.refusal(0, wanted);
    };
    const events$ = interval(LOOK_FOR_ROOM_EVERY).pipe(
      filter(hasRoomAgain),
      startWith(0),
      switchMap(() => listAndWatch({ metadataOnly: true, locate, convert })),
    );
    return this.health.track(spelling, events$).pipe(
      mergeMap((event) => {
        if (event.type === 'listed') isListing = false;
        return this.apply(spelling, event, onChange);
      }),
    );
  }

  private apply(spelling: string, event: WatchEvent<Stored>, onChange: OnChange): ReconcileRequest[] {
    if (event.type === 'changed' || event.type === 'deleted')
      return event.item === undefined ? [] : [{ id: event.item, urgent: true }];
    if (event.type === 'listed') this.dropUnlisted(event.resource, event.items, onChange);

    const wasSynced = this.health.isSynced(spelling);
    this.health.reportEvent(spelling, event);
    if ((wasSynced && event.type !== 'listed') || !this.health.isSynced(spelling)) return [];
    const everything = [...this.ids(), ...this.vanished.splice(0)];
    if (this.isSynced()) {
      for (const [id, { subject }] of this.store.entries)
        if (!this.resourceOf(subject.type)) this.store.forget(id);
    }
    return everything.map((id) => ({ id, urgent: false }));
  }

  private dropUnlisted(resource: Resource, ids: readonly Stored[], onChange: OnChange): void {
    const [kind, listed] = [qualifiedKind(resource), new Set(ids)];
    const gone = this.ids().filter((id) => kindIn(id) === kind && !listed.has(id));
    this.vanished = this.vanished.concat(gone);
    for (const id of gone) this.store.drop(id, onChange);
    if (!listed.has(undefined)) this.store.incomplete.delete(kind);
  }
}
