import type { Annotation, Subject } from '../objects/subject.ts';

export const PATRONI = {
  kinds: ['ConfigMap', 'Endpoints', 'Pod'],
  applications: ['spilo', 'patroni'],
  manager: /^patroni/i,
  key: /^[^./]*$/,
};

/**
 * Patroni keeps a Postgres cluster's leader lock and configuration in annotations with bare names, such as
 * `leader` and `config`, which no catalogue could claim. It owns no other field, so it would look like a third party.
 */
export function isPatroniState({ type, labels }: Subject, { key, writers }: Annotation): boolean {
  const { kinds, applications, manager } = PATRONI;
  if (!kinds.includes(type.kind) || !PATRONI.key.test(key)) return false;
  return applications.includes(labels.application ?? '') || writers.some((writer) => manager.test(writer));
}
