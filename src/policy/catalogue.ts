import { CATALOGUE, type CatalogueEntry } from './catalogue-entries.ts';
import { compilePatterns } from './patterns.ts';

const compiled = CATALOGUE.map((entry) => ({
  entry,
  patterns: compilePatterns((entry.keys ?? []).map((key) => key.toLowerCase())),
}));

/** Whether a key's prefix is the domain or lies under it. A key without a slash is its own prefix. */
export function inDomain(key: string, domain: string): boolean {
  const slash = key.indexOf('/');
  const prefix = (slash < 0 ? key : key.slice(0, slash)).toLowerCase();
  return (
    prefix.endsWith(domain) && (prefix.length === domain.length || prefix.at(-domain.length - 1) === '.')
  );
}

/** The strictest entry that knows this key. Case is ignored, which can only keep more keys. */
export function catalogueEntry(key: string): CatalogueEntry | undefined {
  const lowerCase = key.toLowerCase();
  return compiled.find(
    ({ entry, patterns }) =>
      patterns.matches(lowerCase) || entry.domains?.some((domain) => inDomain(key, domain)),
  )?.entry;
}
