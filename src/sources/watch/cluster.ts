/** Follows the objects of a cluster. It only lists and watches. */
import { uniqBy } from 'es-toolkit';
import { firstValueFrom, merge, mergeMap, type Observable } from 'rxjs';
import { messageOf, UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discoverOrFail } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { acceptFor, ResourceClient, selectorQuery, type Page } from '../../kube/resource-client.ts';
import { apiVersionOf, type Resource } from '../../kube/resource.ts';
import { watchRequest } from '../../kube/watch-request.ts';
import { listAndWatch, type WatchEvent } from '../../kube/watch.ts';
import { qualifiedKind } from '../../objects/kinds.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { shortList } from '../../text/phrases.ts';
import { isoSeconds } from '../../time.ts';
import { DEFAULT_KINDS } from '../default-kinds.ts';
import { isTooDeep, MOST_LEVELS } from '../saved/schema.ts';
import { note, PackedObject, type StreamEvent } from './events.ts';
import type { Redact } from './redaction.ts';
import type { Selection } from './replay.ts';

/** Fails unless at least one kind may be read. */
export async function watchCluster(
  client: Client,
  { kinds, namespace, name }: Selection,
  redact: Redact,
): Promise<ClusterWatch> {
  const found = await Promise.allSettled(
    (kinds ?? DEFAULT_KINDS).map((kind) => discoverOrFail(client, kind)),
  );
  const absent = found.flatMap((result) => (result.status === 'rejected' ? (result.reason as Error) : []));
  const resources = uniqBy(
    found.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
    qualifiedKind,
  );
  // An old server may lack one of the usual kinds. One that the user named must exist.
  if (absent[0] && (kinds || resources.length === 0)) throw absent[0];
  if (resources.some((resource) => qualifiedKind(resource) === 'Secret'))
    throw new UserError('watch never reads Secrets, since that would fetch their data. Name another kind.');

  const collections = resources.map(
    (each) => new ResourceClient(client, each, each.namespaced ? namespace : undefined),
  );
  const refusals = await Promise.all(collections.map((collection) => refusalOf(collection, name)));
  const watches = collections.flatMap((each, index) =>
    refusals[index] ? [] : new KindWatch(each, name, redact),
  );
  if (watches.length === 0) throw new UserError(refusals[0]);
  return new ClusterWatch(watches, [
    ...absent.map(messageOf),
    ...refusals.filter((each) => each !== undefined),
  ]);
}

async function refusalOf(collection: ResourceClient, name: string | undefined): Promise<string | undefined> {
  const reading = { name, metadataOnly: true };
  try {
    const path = collection.path(undefined, { limit: 1, ...selectorQuery(reading) });
    const request = collection.client.json<Page>({ path, accept: acceptFor(true, 'List') });
    const { metadata } = await request.catch((error: unknown) =>
      Promise.reject(collection.explain('list', error) as Error),
    );
    await firstValueFrom(watchRequest(collection, metadata.resourceVersion ?? '', reading));
    return undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return error.message;
    // The watch itself tries again after anything else, and says so.
    if (hasStatus(error, 401)) throw error;
    return undefined;
  }
}

export class ClusterWatch {
  constructor(
    private readonly watches: readonly KindWatch[],
    private readonly refusals: readonly string[],
  ) {}

  /** The kinds whose watch is not open. */
  get closed(): string[] {
    return this.watches.flatMap(({ closed, plural }) => (closed ? plural : []));
  }

  get isBlind(): boolean {
    return this.watches.every(({ closed }) => closed);
  }

  /** Calls `onOpen` when the last of the watches has opened for the first time. */
  events(onOpen: () => void): Observable<StreamEvent> {
    const unopened = new Set(this.watches);
    const streams = this.watches.map((watch) =>
      watch.events(() => unopened.delete(watch) && unopened.size === 0 && onOpen()),
    );
    const notes = this.refusals.map((refusal) => note(`Not watched: ${refusal}`));
    return merge(notes, ...streams);
  }

  /** A watch that resumes has missed nothing, so only the state at the end needs a note. */
  closingNotes(): StreamEvent[] {
    if (this.closed.length === 0) return [];
    const problem =
      this.watches.map(({ closed }) => closed?.problem).find(Boolean) ??
      'the first list had not ended. Watch for longer.';
    const kinds = shortList(this.closed, 9);
    return [note(`At the end, ${kinds} were not being watched, so changes may have been missed: ${problem}`)];
  }
}

/** Follows one kind. It turns each new list into the events that it implies, and no others. */
export class KindWatch {
  readonly plural: string;
  /** Absent while the watch is open. */
  closed?: { readonly since?: number; readonly problem?: string } = {};
  private known?: Map<string, PackedObject>;
  private readonly notes: StreamEvent[] = [];

  constructor(
    private readonly collection: ResourceClient,
    private readonly name: string | undefined,
    private readonly redact: Redact,
  ) {
    this.plural = collection.resource.plural;
  }

  events(onOpen?: () => void): Observable<StreamEvent> {
    return listAndWatch({
      name: this.name,
      locate: () => Promise.resolve(this.collection),
      convert: (object, resource) => this.pack(object, resource),
    }).pipe(mergeMap((event) => [...this.notes.splice(0), ...this.apply(event, onOpen)]));
  }

  private pack(object: KubeObject, resource: Resource): PackedObject {
    // The items of a list have neither.
    const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    if (!isTooDeep(object)) return new PackedObject(this.redact({ ...type, ...object }));
    const message = `${type.kind}/${object.metadata.name} is nested more than ${MOST_LEVELS} levels deep, so only its metadata is watched.`;
    this.notes.push(note(message));
    return new PackedObject({ ...type, metadata: { ...object.metadata, managedFields: undefined } });
  }

  private apply(event: WatchEvent<PackedObject>, onOpen?: () => void): StreamEvent[] {
    const time = Date.now();
    switch (event.type) {
      case 'listed':
        return this.replace(event.items, time);
      case 'changed': {
        const type = this.known?.has(event.item.id) ? 'MODIFIED' : 'ADDED';
        this.known?.set(event.item.id, event.item);
        return [{ type, time, object: event.item }];
      }
      case 'deleted':
        this.known?.delete(event.item.id);
        return [{ type: 'DELETED', time, object: event.item }];
      case 'live':
        this.closed = undefined;
        onOpen?.();
        return [];
      default:
        this.closed = {
          since: this.closed?.since ?? time,
          problem: 'problem' in event ? event.problem : undefined,
        };
        return [];
    }
  }

  private replace(items: readonly PackedObject[], time: number): StreamEvent[] {
    const earlier = this.known;
    // An unchanged object keeps its old copy, which the session holds too.
    const isSame = ({ id, resourceVersion }: PackedObject): boolean =>
      earlier?.get(id)?.resourceVersion === resourceVersion;
    const known = new Map(items.map((item) => [item.id, (isSame(item) && earlier?.get(item.id)) || item]));
    this.known = known;
    const gone = [...(earlier?.values() ?? [])].filter(({ id }) => !known.has(id));
    const gap = `The watch of ${this.plural} failed at ${isoSeconds(this.closed?.since ?? time)}, and could not be resumed. Changes before ${isoSeconds(time)} may have been missed.`;
    return [
      ...(earlier ? [note(gap)] : []),
      ...gone.map((object) => ({ type: 'DELETED' as const, time, object })),
      ...items.filter((item) => !isSame(item)).map((object) => ({ type: 'ADDED' as const, time, object })),
    ];
  }
}
