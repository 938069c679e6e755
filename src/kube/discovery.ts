import type { V1APIGroup, V1APIGroupList, V1APIResourceList } from '@kubernetes/client-node';
import { UserError } from '../errors.ts';
import {
  findBuiltIn,
  parseSpelling,
  qualifiedKind,
  spells,
  whyNotGuardable,
  type Spelling,
} from '../objects/kinds.ts';
import { APPLICATION_GROUP } from '../policy/membership.ts';
import type { Client } from './client.ts';
import { ApiError, hasStatus } from './errors.ts';
import { groupPath, type Resource } from './resource.ts';

/** Finds a kind as kubectl would. Every account may read discovery, so "absent" is never mistaken for "forbidden". */
export async function discover(client: Client, text: string): Promise<Resource | undefined> {
  const parsed = parseSpelling(text);
  const spelling = { ...parsed, group: parsed.group ?? findBuiltIn(text)?.group };
  if (spelling.group === '') return findInVersions(client, '', ['v1'], spelling);
  if (spelling.group !== undefined) {
    const group = await unlessAbsent(
      client.json<V1APIGroup>({ path: `/apis/${encodeURIComponent(spelling.group)}` }),
    );
    return group && findInVersions(client, group.name, versionsOf(group), spelling);
  }

  const core = await findInVersions(client, '', ['v1'], spelling);
  return core ?? findInAnyGroup(client, text, spelling);
}

export async function discoverOrFail(client: Client, text: string): Promise<Resource> {
  const resource = await discover(client, text);
  if (resource) return resource;
  throw new UserError(`the cluster has no kind "${text}". Install its CRD, or see "kubectl api-resources".`);
}

export async function discoverGuardable(client: Client, text: string): Promise<Resource> {
  const resource = await discoverOrFail(client, text);
  const refusal = whyNotGuardable(resource);
  if (refusal) throw new UserError(refusal);
  return resource;
}

export function discoverApplications(client: Client): Promise<Resource | undefined> {
  return discover(client, `applications.${APPLICATION_GROUP}`);
}

export async function requireReadyServer(client: Client): Promise<void> {
  try {
    (await client.open({ path: '/readyz', accept: '*/*' })).resume();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // A 4xx comes from a proxy or a Role that hides the path, and says nothing about the server.
    if (error.status >= 500)
      throw new UserError('the API server is not ready, so it may not list every CRD yet.');
  }
}

async function findInAnyGroup(
  client: Client,
  text: string,
  spelling: Spelling,
): Promise<Resource | undefined> {
  const { groups } = await client.json<V1APIGroupList>({ path: '/apis' });
  const found: Resource[] = [];
  for (const group of groups) {
    try {
      const resource = await findInVersions(client, group.name, versionsOf(group), spelling);
      if (resource) found.push(resource);
    } catch (error) {
      // An aggregated API that is down, as metrics-server often is, must not hide every other group.
      if (!hasStatus(error, 503)) throw error;
    }
  }
  if (found.length > 1) {
    throw new UserError(`"${text}" could be ${found.map(qualifiedKind).join(' or ')}. Write one of those.`);
  }
  return found[0];
}

function versionsOf({ preferredVersion, versions }: V1APIGroup): string[] {
  return [...new Set([preferredVersion, ...versions].flatMap((entry) => entry?.version ?? []))];
}

async function findInVersions(
  client: Client,
  group: string,
  versions: readonly string[],
  spelling: Spelling,
): Promise<Resource | undefined> {
  for (const version of versions.filter((each) => each === (spelling.version ?? each))) {
    const list = await unlessAbsent(client.json<V1APIResourceList>({ path: groupPath({ group, version }) }));
    const resource = (list?.resources ?? [])
      .filter(({ name }) => !name.includes('/'))
      .map(({ name, kind, namespaced, shortNames }) => ({
        group,
        version,
        kind,
        plural: name,
        namespaced,
        shortNames,
      }))
      .find((candidate) => spells(spelling, candidate));
    if (resource) return resource;
  }
  return undefined;
}

async function unlessAbsent<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
