import { parseArgs } from 'node:util';
import { defer, mergeMap, tap, type Observable } from 'rxjs';
import { selects, type Selector } from '../objects/selector.ts';
import type { Client } from './client.ts';
import { ResourceClient } from './resource-client.ts';
import type { Resource } from './resource.ts';
import { listAndWatch, type WatchEvent } from './watch.ts';

/** The namespaces that one guard serves from its home. */
export type NamespaceChoice =
  { readonly names: readonly string[] } | { readonly selector: Selector; readonly text: string };

const FLAGS = {
  namespaces: { type: 'string', multiple: true },
  'namespace-selector': { type: 'string' },
} as const;

/** What the command line of another guard says of its namespaces. */
export function namespaceFlagsIn(args: string[]): { names?: string[]; selectorText?: string } {
  const { namespaces, 'namespace-selector': text } = parseArgs({
    args,
    options: FLAGS,
    strict: false,
  }).values;
  return {
    names: namespaces?.flatMap((list) => String(list).split(/[\s,]+/)).filter(Boolean),
    selectorText: typeof text === 'string' ? text : undefined,
  };
}

export const NAMESPACES: Resource = {
  group: '',
  version: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
  namespaced: false,
};

/** The names that a selector matches, as namespaces come, go and are relabelled. While the watch is broken, they stay. */
export function watchNamespaces(
  client: Client,
  selector: Selector,
  onEvent: (event: WatchEvent<unknown>) => void,
): Observable<ReadonlySet<string>> {
  const namespaces = new ResourceClient(client, NAMESPACES, undefined);
  return defer(() => {
    let names = new Set<string>();
    return listAndWatch({
      metadataOnly: true,
      locate: () => Promise.resolve(namespaces),
      // One that is being deleted loses its Roles and its ConfigMaps at any moment.
      convert: ({ metadata }) => ({
        name: metadata.name,
        wanted: !metadata.deletionTimestamp && selects(selector, metadata.labels ?? {}),
      }),
    }).pipe(
      tap((event) => onEvent(event)),
      mergeMap((event) => {
        if (event.type === 'listed') {
          names = new Set(event.items.filter(({ wanted }) => wanted).map(({ name }) => name));
          return [names];
        }
        if (event.type !== 'changed' && event.type !== 'deleted') return [];
        const { name } = event.item;
        const wanted = event.type === 'changed' && event.item.wanted;
        if (wanted === names.has(name)) return [];
        if (wanted) names.add(name);
        else names.delete(name);
        return [names];
      }),
    );
  });
}
