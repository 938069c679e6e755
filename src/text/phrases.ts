import { closest, distance } from 'fastest-levenshtein';

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** "a, b and 7 more": a list that stays short however many items the cluster supplies. */
export function shortList(items: readonly string[], most = 5): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

export function nearest(word: string, known: readonly string[]): { name: string; distance: number } {
  const typed = word.slice(0, 100).toLowerCase();
  const lowerCase = known.map((name) => name.toLowerCase());
  const best = closest(typed, lowerCase);
  return { name: known[lowerCase.indexOf(best)] ?? best, distance: distance(typed, best) };
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

export function pascalCase(hyphenated: string): string {
  return hyphenated.replace(/(?:^|-)(.)/g, (_match, letter: string) => letter.toUpperCase());
}
