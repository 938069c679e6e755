import type { KnownKind } from '../objects/kinds.ts';

/** A kind as one cluster serves it. */
export interface Resource extends KnownKind {
  readonly version: string;
}

function stable(group: string, kind: string): Resource {
  return { group, version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

export const CONFIG_MAPS = stable('', 'ConfigMap');
export const EVENTS = stable('', 'Event');
export const PODS = stable('', 'Pod');
export const SERVICE_ACCOUNTS = stable('', 'ServiceAccount');
export const DEPLOYMENTS = stable('apps', 'Deployment');
export const LEASES = stable('coordination.k8s.io', 'Lease');

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group === '' ? version : `${group}/${version}`;
}

export function groupPath(resource: Pick<Resource, 'group' | 'version'>): string {
  return `${resource.group === '' ? '/api' : '/apis'}/${apiVersionOf(resource)}`;
}

export type Query = Record<string, string | number | undefined>;

export function resourcePath(
  resource: Resource,
  namespace?: string,
  name?: string,
  query: Query = {},
): string {
  const scope = namespace && resource.namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const item = name === undefined ? '' : `/${encodeURIComponent(name)}`;
  const parameters = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${encodeURIComponent(value)}`,
  );
  return `${groupPath(resource)}${scope}/${resource.plural}${item}${parameters.length > 0 ? '?' : ''}${parameters.join('&')}`;
}
