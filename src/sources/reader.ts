/** How commands read objects, from a cluster or from files. */
import { memoize } from 'es-toolkit';
import type { Client } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import { Forbidden } from '../kube/errors.ts';
import { ResourceClient, type Reading } from '../kube/resource-client.ts';
import type { Resource } from '../kube/resource.ts';
import { kindOf, qualifiedKind, type Kind } from '../objects/kinds.ts';
import { groupOf, textAt, type KubeObject } from '../objects/objects.ts';

export interface Query extends Kind, Pick<Reading, 'name' | 'metadataOnly' | 'fieldSelector'> {
  /** Without one, a list covers every namespace. */
  readonly namespace?: string;
  /** The answer may be large, and is needed once, so the reader does not keep it. */
  readonly transient?: boolean;
  /** For a transient list from a cluster: what to keep of each object as its page arrives. */
  readonly trim?: (object: KubeObject) => KubeObject | undefined;
}

/** Undefined if the object does not exist. */
export type Lookup = KubeObject | undefined | Forbidden;

/** A kind that is not there has no objects. A query that is repeated gets the same answer. */
export interface Reader {
  get(query: Query & { readonly name: string }): Promise<Lookup>;
  list(query: Query): Promise<readonly KubeObject[] | Forbidden>;
  /** The CRD of a custom kind. */
  definitionOf(kind: Kind): Promise<Lookup>;
}

const DEFINITIONS = kindOf('apiextensions.k8s.io', 'CustomResourceDefinition');

/** One object if the query names it in full, and otherwise all that fit. */
export async function lookUp(reader: Reader, query: Query): Promise<readonly KubeObject[] | Forbidden> {
  const { name, namespace } = query;
  if (!name || !namespace) return reader.list(query);
  const answer = await reader.get({ ...query, name });
  return answer instanceof Forbidden ? answer : [answer ?? []].flat();
}

export function found<Answer>(answer: Answer | Forbidden): Answer | undefined {
  return answer instanceof Forbidden ? undefined : answer;
}

/** For `catch`. Any other error stays one. */
export function asRefusal(error: unknown): Forbidden {
  if (error instanceof Forbidden) return error;
  throw error;
}

export function withoutManagedFields(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

export function clusterReader(client: Client): Reader {
  const answers = new Map<string, Promise<unknown>>();
  const resourceOf = memoize((kind: string) => discover(client, kind));

  const collectionOf = async (query: Query): Promise<ResourceClient | undefined> => {
    const resource = 'version' in query ? (query as Resource) : await resourceOf(qualifiedKind(query));
    // An ownerReference can name any kind, and reading a Secret would fetch its data.
    return resource && resource.kind !== 'Secret'
      ? new ResourceClient(client, resource, query.namespace)
      : undefined;
  };
  const ask = <Answer>(
    verb: 'get' | 'list',
    query: Query,
    read: (collection?: ResourceClient) => Promise<Answer>,
  ): Promise<Answer | Forbidden> => {
    const id = `${verb} ${JSON.stringify(query)}`;
    const answer = answers.get(id) ?? collectionOf(query).then(read).catch(asRefusal);
    if (!query.transient) answers.set(id, answer);
    return answer as Promise<Answer | Forbidden>;
  };

  const get: Reader['get'] = (query) =>
    ask('get', query, async (collection) => collection?.get(query.name, query));

  return {
    get,
    async definitionOf(kind) {
      const resource = await resourceOf(qualifiedKind(kind));
      return resource && get({ ...DEFINITIONS, name: `${resource.plural}.${resource.group}` });
    },
    list: (query) =>
      ask('list', query, async (collection) => {
        const { kind, trim = (object) => object } = query;
        const objects: KubeObject[] = [];
        // The items of a list of a built-in kind do not name it.
        for await (const { items } of collection?.pages(query) ?? [])
          objects.push(...items.flatMap((object) => trim({ ...object, kind }) ?? []));
        return objects;
      }),
  };
}

/** It knows no field selector. */
export function savedReader(objects: readonly KubeObject[]): Reader {
  const ANY = '*';
  const index = new Map<string, KubeObject[]>();
  const add = (id: string, object: KubeObject): unknown =>
    index.get(id)?.push(object) ?? index.set(id, [object]);
  for (const object of objects) {
    const { apiVersion = '', kind, metadata } = object;
    const type = `${groupOf(apiVersion)}/${kind}`;
    for (const namespace of [metadata.namespace ?? '', ANY]) {
      add(`${type}/${namespace}/${metadata.name}`, object);
      add(`${type}/${namespace}/${ANY}`, object);
    }
  }
  const matching = ({ group, kind, namespace, name = ANY }: Query, without: string): KubeObject[] =>
    index.get([group, kind, namespace || without, name].join('/')) ?? [];
  const definitions = new Map(
    matching(DEFINITIONS, ANY).map((each) => [
      `${textAt(each, ['spec', 'names', 'kind'])}.${textAt(each, ['spec', 'group'])}`,
      each,
    ]),
  );
  return {
    get: (query) => Promise.resolve(matching(query, '').at(-1)),
    list: (query) => Promise.resolve(matching(query, ANY)),
    definitionOf: ({ group, kind }) => Promise.resolve(definitions.get(`${kind}.${group}`)),
  };
}
