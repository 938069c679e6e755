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

// A namespace repeats a few keys on all of its objects.
const recentKeys = new Map<string, CatalogueEntry | undefined>();
const MOST_RECENT_KEYS = 500;
// A review or a file can hold a longer one than the API server would store.
export const LONGEST_KEY = 317;

/** The strictest entry that knows this key. Case is ignored, which can only keep more keys. */
export function catalogueEntry(key: string): CatalogueEntry | undefined {
  if (recentKeys.has(key)) return recentKeys.get(key);
  const lowerCase = key.toLowerCase();
  const found = compiled.find(
    ({ entry, patterns }) =>
      patterns.matches(lowerCase) || entry.domains?.some((domain) => inDomain(key, domain)),
  )?.entry;
  if (recentKeys.size >= MOST_RECENT_KEYS) recentKeys.clear();
  if (key.length <= LONGEST_KEY) recentKeys.set(key, found);
  return found;
}
