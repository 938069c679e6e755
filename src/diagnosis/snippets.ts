import { groupBy } from 'es-toolkit';

/** YAML snippets that each add to the same list become one, since a file cannot name that list twice. */
export function joinLists(snippets: readonly string[]): string[] {
  const parts = snippets.map((snippet, index) => {
    const [, head = '', indent = '', rest = ''] = /^([^]*?^)( *)(- [^]*)/m.exec(snippet) ?? [];
    const inList = (line: string): boolean => line.startsWith(`${indent}- `) || line.startsWith(`${indent} `);
    const items = indent + rest;
    const isList = rest !== '' && items.split('\n').every(inList);
    return isList
      ? { id: `${indent}-${head}`, head, items }
      : { id: `alone ${index}`, head: '', items: snippet };
  });
  return Object.values(groupBy(parts, ({ id }) => id)).map(
    (same) => (same[0]?.head ?? '') + same.map(({ items }) => items).join('\n'),
  );
}
