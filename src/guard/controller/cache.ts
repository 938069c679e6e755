import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import { distinctUntilChanged, merge, mergeMap, switchMap, type Observable } from 'rxjs';
import type { Config } from '../../config/schema.ts';
import type { Connection } from '../../kube/client.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Resource } from '../../kube/resource.ts';
import { listAndWatch, type WatchEvent } from '../../kube/watch.ts';
import type { ReconcileRequest } from '../../kube/work-queue.ts';
import type { WatchHealth } from '../outcomes/watch-health.ts';
import { readSubject } from '../../tools/owners.ts';
import type { Tools } from '../../tools/tools.ts';
import { qualifiedKind, type Kind } from '../../objects/kinds.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { objectId, type ObjectChange, type Subject } from '../../objects/subject.ts';
import { isOwnConfigMap } from '../../state/configmaps.ts';
import type { Discovery } from './discovery.ts';

export interface CacheEntry {
  readonly subject: Subject;
  /** When this version was first seen, by performance.now(). */
  readonly seenAt: number;
  /** Why the newest version cannot be read. `subject` is then the last that could, or only a name. */
  readonly error?: unknown;
}

type Version = Omit<CacheEntry, 'seenAt'>;
type Watched = Pick<Config, 'kinds' | 'tools'>;
type OnChange = (change: ObjectChange) => void;

const MOST_TOMBSTONES = 1000;

/** The newest known version of every guarded object. */
export class Cache {
  private readonly objects = new Map<string, CacheEntry>();
  private readonly tombstones = new Map<string, Subject>();
  /** For each kind, the spelling from the configuration whose watch serves it. */
  private readonly kinds = new Map<string, { spelling: string; client: ResourceClient }>();
  private spellings: readonly string[] = [];
  /** Missing from a new list. They are reconciled once the watch is live, since a blind guard releases nothing. */
  private vanished: string[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly discovery: Discovery,
    private readonly health: WatchHealth,
  ) {}

  get size(): number {
    return this.objects.size;
  }

  ids(): string[] {
    return [...this.objects.keys()];
  }

  get(id: string): CacheEntry | undefined {
    return this.objects.get(id);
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
    const source = this.kinds.get(id.slice(0, id.indexOf('/')));
    if (source) return this.health.isSynced(source.spelling) ? 'deleted' : 'unknown';
    return this.isSynced() ? 'unguarded' : 'unknown';
  }

  /** Fills the cache, shows `onChange` every version, and names each object that needs reconciling. */
  watch(config$: Observable<Watched>, onChange: OnChange): Observable<ReconcileRequest> {
    return config$.pipe(
      // A subject holds what the tools said of it, and not its object. So other tools need a new list.
      distinctUntilChanged(isDeepStrictEqual, ({ kinds, tools }): unknown => [kinds, tools.own]),
      switchMap(({ kinds, tools }) => {
        this.spellings = uniq(kinds);
        this.kinds.clear();
        return merge(...this.spellings.map((spelling) => this.watchKind(spelling, tools, onChange)));
      }),
    );
  }

  private isSynced(): boolean {
    return this.spellings.every((spelling) => this.health.isSynced(spelling));
  }

  private watchKind(spelling: string, tools: Tools, onChange: OnChange): Observable<ReconcileRequest> {
    const { client, namespace } = this.connection;
    const generation = this.spellings;
    const locate = async (): Promise<ResourceClient | undefined> => {
      const resources = new ResourceClient(client, await this.discovery.guardable(spelling), namespace);
      const kind = qualifiedKind(resources.resource);
      // "sts" and "StatefulSet" are one kind, and two watches would deliver its versions out of order.
      const taken = (this.kinds.get(kind)?.spelling ?? spelling) !== spelling;
      if (taken || generation !== this.spellings) return undefined;
      this.kinds.set(kind, { spelling, client: resources });
      return resources;
    };
    const convert = (object: KubeObject, resource: Resource): Version => readVersion(object, resource, tools);
    return this.health
      .track(spelling, listAndWatch({ metadataOnly: true, locate, convert }))
      .pipe(mergeMap((event) => this.apply(spelling, event, onChange)));
  }

  private apply(spelling: string, event: WatchEvent<Version>, onChange: OnChange): ReconcileRequest[] {
    if (event.type === 'changed' || event.type === 'deleted') {
      const id = objectId(event.item.subject);
      if (event.type === 'changed') this.put(id, event.item, onChange);
      else this.drop(id, onChange);
      return [{ id, urgent: true }];
    }
    if (event.type === 'listed') this.replace(event.resource, event.items, onChange);

    const wasSynced = this.health.isSynced(spelling);
    this.health.reportEvent(spelling, event);
    if (wasSynced || !this.health.isSynced(spelling)) return [];
    const everything = [...this.ids(), ...this.vanished.splice(0)];
    if (this.isSynced()) {
      for (const [id, { subject }] of this.objects)
        if (!this.resourceOf(subject.type)) this.objects.delete(id);
    }
    return everything.map((id) => ({ id, urgent: false }));
  }

  private replace(resource: Resource, versions: readonly Version[], onChange: OnChange): void {
    const listed = new Map(versions.map((version) => [objectId(version.subject), version]));
    const prefix = `${qualifiedKind(resource)}/`;
    const gone = this.ids().filter((id) => id.startsWith(prefix) && !listed.has(id));
    this.vanished = this.vanished.concat(gone);
    for (const id of gone) this.drop(id, onChange);
    for (const [id, version] of listed) this.put(id, version, onChange);
  }

  private put(id: string, { subject, error }: Version, onChange: OnChange): void {
    const earlier = this.objects.get(id);
    if (isOwnConfigMap(subject)) return;
    // The same version is no change, but it may have been read with other tools.
    if (earlier?.subject.resourceVersion === subject.resourceVersion && !error)
      return void (earlier.subject.tools !== subject.tools && this.objects.set(id, { ...earlier, subject }));
    const seenAt = performance.now();
    if (error) return void this.objects.set(id, { subject: earlier?.subject ?? subject, seenAt, error });

    const before = earlier?.subject ?? this.tombstones.get(id);
    this.tombstones.delete(id);
    try {
      onChange({ id, before, after: subject });
      this.objects.set(id, { subject, seenAt });
    } catch (failure) {
      this.objects.set(id, { subject, seenAt, error: failure });
    }
  }

  private drop(id: string, onChange: OnChange): void {
    const before = this.objects.get(id)?.subject;
    if (!before) return;
    this.objects.delete(id);
    this.tombstones.set(id, before);
    if (this.tombstones.size > MOST_TOMBSTONES)
      this.tombstones.delete(this.tombstones.keys().next().value ?? '');
    onChange({ id, before });
  }
}

/** One object that cannot be read must not break the watch of its whole kind. */
function readVersion(object: KubeObject, resource: Resource, tools: Tools): Version {
  try {
    return { subject: readSubject(resource, object, tools) };
  } catch (error) {
    const { name, namespace, uid } = object.metadata;
    return { subject: readSubject(resource, { metadata: { name, namespace, uid } }, tools), error };
  }
}
