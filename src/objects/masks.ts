/** A mask stands in saved objects where a value was: a recording's hash, or a support bundle's marker. */

const HASH = /^hmac:[\w-]{16}$/;
// A bundle's redactors also put it in the middle of a value.
export const HIDDEN = '***HIDDEN***';

export function isHash(text: string): boolean {
  return HASH.test(text);
}

export function isMasked(text: string | undefined): boolean {
  return text !== undefined && (isHash(text) || text.includes(HIDDEN));
}

/** Also inside a list or a map. */
export function holdsMask(value: unknown): boolean {
  if (typeof value === 'string') return isMasked(value);
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsMask);
}

/** Whether comparing two texts says anything about the values. Equal values have equal hashes in one recording. */
export function areComparable(one: string, other: string): boolean {
  return (isHash(one) && isHash(other)) || (!isMasked(one) && !isMasked(other));
}

/** False where either is unknown. */
export function areKnownToDiffer(one: string | undefined, other: string | undefined): boolean {
  return one !== undefined && other !== undefined && one !== other && areComparable(one, other);
}
