import { createHmac, randomBytes } from 'node:crypto';
import { isPlainObject, mapValues } from 'es-toolkit';
import { isManifestCopy } from '../../objects/subject.ts';
import type { SavedObject } from '../saved/schema.ts';

const HASHED = /^hmac:[\w-]{16}$/;
// Operators keep the spec that they last wrote under names of their own. Percona's "hash" is that spec in base64.
const SPEC_COPY = /last-?(applied|config)|original|[-/]applied$/i;
// An annotation this long is a document, and may be a copy under yet another name.
const LONGEST_ANNOTATION = 512;
const VARIABLES = /env(s|Vars|Variables)?$/i;

export type Redact = (object: SavedObject) => SavedObject;

/** Replaces what may be confidential by hashes. Their key is never stored, so nobody can try out guesses. */
export function newRedaction(): Redact {
  const secret = randomBytes(32);
  const hash = (value: unknown): unknown => {
    if (typeof value === 'string' && HASHED.test(value)) return value;
    return `hmac:${createHmac('sha256', secret).update(JSON.stringify(value)).digest().toString('base64url', 0, 12)}`;
  };
  const annotation = (value: unknown, key: string): unknown =>
    isManifestCopy(key) || SPEC_COPY.test(key) || String(value).length > LONGEST_ANNOTATION
      ? hash(value)
      : value;
  const variable = (item: unknown): unknown => {
    if (!isPlainObject(item)) return hash(item);
    return item.value === undefined ? item : { ...item, value: hash(item.value) };
  };

  const walk = (node: unknown, name = ''): unknown => {
    if (Array.isArray(node)) return node.map((item) => (VARIABLES.test(name) ? variable(item) : walk(item)));
    if (!isPlainObject(node) || name === 'fieldsV1') return node;
    const map: Record<string, unknown> = node;
    if (name === 'annotations') return mapValues(map, annotation);
    return mapValues(map, VARIABLES.test(name) ? hash : walk);
  };

  return (object) => {
    const redacted = walk(object) as SavedObject;
    for (const field of object.kind === 'ConfigMap' ? ['data', 'binaryData'] : []) {
      const data = redacted[field];
      if (isPlainObject(data)) redacted[field] = mapValues(data, hash);
    }
    return redacted;
  };
}
