/** What removing a key would do. The built-in classes are model-labelled, from each tool's source, docs and bug reports. */
import { sortBy } from 'es-toolkit';
import { inDomain } from '../objects/keys.ts';
import type { CatalogueEntry } from '../objects/knowledge.ts';
import { compilePatterns } from '../objects/patterns.ts';
import type { Tool, Write } from './format.ts';

const CLASSES = ['protected', 'load-bearing', 'informational'];

/** Strictest first, so that no entry can lift the protection of another. */
export function catalogueOf(tools: readonly Tool[]): CatalogueEntry[] {
  const entries = tools.flatMap(({ name, catalogue = [], writes = [] }) =>
    [...catalogue, ...writes.flatMap((write) => implied(write, catalogue))].map((entry) => ({
      ...entry,
      tool: name,
    })),
  );
  return sortBy(entries, [(entry) => CLASSES.indexOf(entry.class)]);
}

type Entries = NonNullable<Tool['catalogue']>;

function implied({ keys, needed, returns }: Write, stated: Entries): Entries {
  if (!keys) return [];
  const { removal = 'the tool loses what it stored there' } =
    stated.find((each) => each.class === 'load-bearing') ?? {};
  if (needed) return [{ class: 'load-bearing', keys, removal }];
  return [
    { class: 'informational', keys, removal: returns ? `it comes back ${returns}` : 'it may come back' },
  ];
}

export function catalogueLookup(
  catalogue: readonly CatalogueEntry[],
): (key: string) => CatalogueEntry | undefined {
  const compiled = catalogue.map((entry) => ({
    entry,
    keys: compilePatterns((entry.keys ?? []).map((key) => key.toLowerCase())),
  }));
  return (key) => {
    const lowerCase = key.toLowerCase();
    const found = compiled.filter(
      ({ entry, keys }) => keys.matches(lowerCase) || entry.domains?.some((domain) => inDomain(key, domain)),
    );
    const strictest = found.filter(({ entry }) => entry.class === found[0]?.entry.class);
    // A pattern with the key's own prefix says more than a whole domain, or than a name under any prefix.
    const telling = strictest.find(
      ({ keys }) => keys.matches(lowerCase) && !keys.sources.some((source) => source.startsWith('*')),
    );
    return (telling ?? strictest[0])?.entry;
  };
}
