import { setTimeout as sleep } from 'node:timers/promises';
import type { V1ListMeta } from '@kubernetes/client-node';
import { GUARD_NAME, type KubeObject } from '../objects/objects.ts';
import { SECOND } from '../time.ts';
import type { ApiRequest, Client } from './client.ts';
import { explainRefusal, hasStatus } from './errors.ts';
import { apiVersionOf, resourcePath, type Query, type Resource } from './resource.ts';

export interface Page {
  readonly items: KubeObject[];
  readonly metadata: Pick<V1ListMeta, 'resourceVersion'> & { continue?: string };
}

export interface Reading {
  readonly metadataOnly?: boolean;
  /** Narrows a list or a watch to one object, which a Role can allow by name. */
  readonly name?: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
  readonly signal?: AbortSignal;
  readonly deadline?: number;
  readonly background?: boolean;
  /** A page that grows past this is given up, and asked for again with fewer objects. */
  readonly pageBytes?: number;
}

export interface Writing {
  readonly metadataOnly?: boolean;
  readonly dryRun?: boolean;
  /** Refuses a field that the API server would drop. */
  readonly strict?: boolean;
  /** Only for a built-in kind. On a ConfigMap it means the same as a merge patch, and takes half the time if large. */
  readonly strategic?: boolean;
  readonly fieldManager?: string;
  readonly deadline?: number;
}

export function acceptFor(metadataOnly: boolean | undefined, suffix: '' | 'List' = ''): string | undefined {
  // The second choice is for aggregated API servers that cannot convert.
  return metadataOnly
    ? `application/json;as=PartialObjectMetadata${suffix};g=meta.k8s.io;v=v1,application/json`
    : undefined;
}

export function selectorQuery({ name, fieldSelector, labelSelector }: Reading): Query {
  return { fieldSelector: name ? `metadata.name=${name}` : fieldSelector, labelSelector };
}

const PAGE_SIZE = 250;
const READ_ATTEMPTS = 3;

class PageTooLarge extends Error {}

/** The objects of one kind in one namespace, or in all of them. */
export class ResourceClient {
  constructor(
    readonly client: Client,
    readonly resource: Resource,
    readonly namespace: string | undefined,
  ) {}

  async *pages(reading: Reading = {}): AsyncGenerator<Page> {
    const { metadataOnly, signal, background, pageBytes = Infinity } = reading;
    let next: string | undefined;
    let limit = PAGE_SIZE;
    let length = 0;
    const onLength = (characters: number): void => {
      length = characters;
      if (length > pageBytes && limit > 1) throw new PageTooLarge();
    };
    for (;;) {
      const path = this.path(undefined, { limit, continue: next, ...selectorQuery(reading) });
      const request = { path, accept: acceptFor(metadataOnly, 'List'), signal, background, onLength };
      try {
        const { metadata, items } = await this.read<Page>('list', request);
        next = metadata.continue;
        yield { metadata, items: items ?? [] };
        if (!next) return;
        if (length < pageBytes / 3) limit = Math.min(2 * limit, PAGE_SIZE);
      } catch (error) {
        if (!(error instanceof PageTooLarge)) throw error;
        limit = Math.ceil(limit / 8);
      }
    }
  }

  async list(reading: Reading = {}): Promise<KubeObject[]> {
    const objects: KubeObject[] = [];
    for await (const { items } of this.pages(reading)) objects.push(...items);
    return objects;
  }

  async get(name: string, { metadataOnly, deadline }: Reading = {}): Promise<KubeObject | undefined> {
    try {
      return await this.read<KubeObject>('get', {
        path: this.path(name),
        accept: acceptFor(metadataOnly),
        deadline,
      });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** A merge patch that fails with 409 unless the object is still at `resourceVersion`. */
  patchAt(
    name: string,
    resourceVersion: string,
    changes: object,
    writing: Writing = {},
  ): Promise<KubeObject> {
    const metadata = { ...(changes as { metadata?: object }).metadata, resourceVersion };
    return this.patch(name, { ...changes, metadata }, writing);
  }

  patch(name: string, body: object, writing: Writing = {}): Promise<KubeObject> {
    const { dryRun, strict, strategic, fieldManager = GUARD_NAME, metadataOnly, deadline } = writing;
    return this.call('patch', {
      method: 'PATCH',
      path: this.path(name, {
        fieldManager,
        dryRun: dryRun ? 'All' : undefined,
        fieldValidation: strict ? 'Strict' : undefined,
      }),
      contentType: strategic ? 'application/strategic-merge-patch+json' : 'application/merge-patch+json',
      accept: acceptFor(metadataOnly),
      body,
      deadline,
    });
  }

  /** Unlike a POST, a server-side apply can create under a Role that names the object. */
  apply(object: KubeObject): Promise<KubeObject> {
    return this.call('patch', {
      method: 'PATCH',
      path: this.path(object.metadata.name, { fieldManager: GUARD_NAME }),
      contentType: 'application/apply-patch+yaml',
      body: this.typed(object),
    });
  }

  create(object: KubeObject): Promise<KubeObject> {
    return this.call('create', { method: 'POST', path: this.path(), body: this.typed(object) });
  }

  replace(object: KubeObject, { deadline }: Writing = {}): Promise<KubeObject> {
    const path = this.path(object.metadata.name);
    return this.call('update', { method: 'PUT', path, body: this.typed(object), deadline });
  }

  /** Fails with 409 if the object has changed since it was read. */
  async delete({ name, uid, resourceVersion }: KubeObject['metadata']): Promise<void> {
    const body = { preconditions: { uid, resourceVersion } };
    await this.call('delete', { method: 'DELETE', path: this.path(name), body });
  }

  path(name?: string, query?: Query): string {
    return resourcePath(this.resource, this.namespace, name, query);
  }

  explain(verb: string, error: unknown): unknown {
    return explainRefusal(error, {
      verb,
      resource: this.resource,
      namespace: this.namespace,
      shared: this.client.shared,
    });
  }

  private typed(object: KubeObject): KubeObject {
    return { ...object, apiVersion: apiVersionOf(this.resource), kind: this.resource.kind };
  }

  private async read<T>(verb: string, request: ApiRequest): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.call<T>(verb, request);
      } catch (error) {
        // A server that is warming its cache asks for a second. That should not cost a half-read list.
        const pause = hasStatus(error, 429) ? (error.retryAfter ?? SECOND) : Infinity;
        if (attempt === READ_ATTEMPTS || pause > 2 * SECOND) throw error;
        await sleep(pause, undefined, { signal: request.signal });
      }
    }
  }

  private async call<T>(verb: string, request: ApiRequest): Promise<T> {
    try {
      return await this.client.json<T>(request);
    } catch (error) {
      throw this.explain(verb, error);
    }
  }
}
