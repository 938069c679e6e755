/** Follows the objects of a cluster. It only lists and watches. */
import { uniqBy } from 'es-toolkit';
import { defer, firstValueFrom, merge, mergeMap, type Observable } from 'rxjs';
import { messageOf, UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discoverOrFail } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { acceptFor, ResourceClient, selectorQuery, type Page } from '../../kube/resource-client.ts';
import { apiVersionOf } from '../../kube/resource.ts';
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

export interface Collections {
  readonly readable: readonly ResourceClient[];
  readonly refusals: readonly string[];
}

/** Fails unless at least one kind may be read. */
export async function openCollections(
  client: Client,
  { kinds, namespace, name }: Selection,
): Promise<Collections> {
  const found = await Promise.allSettled(
    (kinds ?? DEFAULT_KINDS).map((kind) => discoverOrFail(client, kind)),
  );
  const failure = found.find((result) => result.status === 'rejected');
  const resources = uniqBy(
    found.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
    qualifiedKind,
  );
  // An old server may lack one of the usual kinds. One that the user named must exist.
  if (failure && (kinds || resources.length === 0)) throw failure.reason;
  if (resources.some((resource) => qualifiedKind(resource) === 'Secret'))
    throw new UserError('watch never reads Secrets, since that would fetch their data. Name another kind.');

  const collections = resources.map(
    (each) => new ResourceClient(client, each, each.namespaced ? namespace : undefined),
  );
  const refusals = await Promise.all(collections.map((collection) => refusalOf(collection, name)));
  const readable = collections.filter((_collection, index) => refusals[index] === undefined);
  if (readable.length === 0) throw new UserError(refusals[0]);
  const absent = found.flatMap((result) => (result.status === 'rejected' ? messageOf(result.reason) : []));
  return {
    readable,
    refusals: [...absent, ...refusals.filter((each) => each !== undefined)].map(
      (each) => `Not watched: ${each}`,
    ),
  };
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

export function followCluster(
  { readable, refusals }: Collections,
  name: string | undefined,
  redact: Redact,
): Observable<StreamEvent | HealthEvent> {
  return merge(refusals.map(note), ...readable.map((collection) => followKind(collection, name, redact)));
}

function followKind(
  collection: ResourceClient,
  name: string | undefined,
  redact: Redact,
): Observable<StreamEvent | HealthEvent> {
  const { resource } = collection;
  // The items of a list have neither.
  const type = { apiVersion: apiVersionOf(resource), kind: resource.kind };
  return defer(() => {
    const state = new KindState(resource.plural);
    const notes: StreamEvent[] = [];
    const convert = (object: KubeObject): PackedObject => {
      if (!isTooDeep(object)) return new PackedObject(redact({ ...type, ...object }));
      const metadata = { ...object.metadata, managedFields: undefined };
      notes.push(
        note(
          `${type.kind}/${metadata.name} is nested more than ${MOST_LEVELS} levels deep, so only its metadata is watched.`,
        ),
      );
      return new PackedObject({ ...type, metadata });
    };
    return listAndWatch({
      name,
      locate: () => Promise.resolve(collection),
      convert,
    }).pipe(mergeMap((event) => [...notes.splice(0), ...state.apply(event)]));
  });
}

/** Turns each new list into the events that it implies, and no others. */
class KindState {
  private known?: Map<string, PackedObject>;
  private brokenSince?: number;

  constructor(private readonly kind: string) {}

  apply(event: WatchEvent<PackedObject>): (StreamEvent | HealthEvent)[] {
    const { kind } = this;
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
        this.brokenSince = undefined;
        return [{ type: 'HEALTH', kind, live: true }];
      default:
        this.brokenSince ??= time;
        return [
          { type: 'HEALTH', kind, live: false, problem: event.type === 'broken' ? event.problem : undefined },
        ];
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
    const gap = `The watch of ${this.kind} failed at ${isoSeconds(this.brokenSince ?? time)}, and could not be resumed. Changes before ${isoSeconds(time)} may have been missed.`;
    return [
      ...(earlier ? [note(gap)] : []),
      ...gone.map((object) => ({ type: 'DELETED' as const, time, object })),
      ...items.filter((item) => !isSame(item)).map((object) => ({ type: 'ADDED' as const, time, object })),
    ];
  }
}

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
