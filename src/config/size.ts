import { countAlternatives } from '../policy/patterns.ts';

export const MOST_VALUES = 50_000;

/** Aliases and braces multiply, so a small file can stand for more than fits in memory. */
export function isTooLarge(data: unknown): boolean {
  const waiting = [data];
  let values = 0;
  while (waiting.length > 0 && values <= MOST_VALUES) {
    const value = waiting.pop();
    if (typeof value === 'string') values += countAlternatives(value) - 1;
    if (typeof value !== 'object' || value === null) continue;
    for (const child of Object.values(value)) {
      waiting.push(child);
      values++;
    }
  }
  return values > MOST_VALUES;
}
