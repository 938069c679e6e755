import type { Annotation, Subject } from './subject.ts';

const KINDS = new Set(['ConfigMap', 'Endpoints', 'Pod']);
const APPLICATIONS = new Set(['spilo', 'patroni']);

/**
 * Patroni keeps a Postgres cluster's leader lock and configuration in annotations with bare names, such as
 * `leader` and `config`, which no catalogue could claim. It owns no other field, so it would pass for a stranger.
 */
export function isPatroniState({ type, labels }: Subject, { key, writers }: Annotation): boolean {
  if (!KINDS.has(type.kind) || /[./]/.test(key)) return false;
  return APPLICATIONS.has(labels.application ?? '') || writers.some((writer) => /^patroni/i.test(writer));
}
