/** Estimates of the heap that a value takes. The constants were measured on Node 20, and rounded up. */
import type { Subject } from './subject.ts';

const BYTES = { subject: 620, annotation: 150, label: 100, writer: 8, text: 24, container: 48, slot: 16 };

function textBytes(text: string): number {
  // One wide character makes V8 store all of them in two bytes.
  return BYTES.text + text.length * (text.length > 64 && Buffer.byteLength(text) > text.length ? 2 : 1);
}

/** For plain data, such as parsed JSON. */
export function bytesOf(value: unknown): number {
  if (typeof value === 'string') return textBytes(value);
  if (typeof value !== 'object' || value === null) return 0;
  let bytes = BYTES.container;
  if (Array.isArray(value)) for (const item of value) bytes += BYTES.slot + bytesOf(item);
  else for (const [key, item] of Object.entries(value)) bytes += BYTES.slot + key.length + bytesOf(item);
  return bytes;
}

export function subjectBytes(subject: Subject): number {
  const { name, labels, finalizers, ownerReferences, owners, appliers, annotations } = subject;
  // A label's name that no other object has gives the map a hidden class of its own.
  let bytes = BYTES.subject + 2 * name.length + BYTES.label * Object.keys(labels).length;
  for (const part of [labels, finalizers, ownerReferences, owners, appliers])
    bytes += bytesOf(part) - BYTES.container;
  for (const { key, value = '', writers } of annotations)
    bytes += BYTES.annotation + key.length + textBytes(value) + BYTES.writer * writers.length;
  return bytes;
}
