import type { Circumstances } from '../policy/judge.ts';
import type { KubeObject, OwnerReference } from '../policy/objects.ts';
import type { Subject } from '../policy/subject.ts';
import type { Journal } from '../state/journal.ts';

/** Objects to look at, from a cluster or from files, with what their verdicts and diagnoses depend on. */
export interface Source {
  readonly subjects: readonly Subject[];
  /** What could not be seen, and how to change that. Looking things up can add to it. */
  readonly notes: Set<string>;
  circumstances(subject: Subject): Omit<Circumstances, 'policy' | 'now'>;
  owningResource(subject: Subject, reference: OwnerReference): Promise<KubeObject | undefined>;
  argoApplicationNames(): Promise<ReadonlySet<string>>;
  /** The guard's journal in each namespace where it could be read. */
  readonly journals: ReadonlyMap<string, Journal>;
}

export function groupByNamespace(objects: readonly KubeObject[]): Map<string, KubeObject[]> {
  const groups = new Map<string, KubeObject[]>();
  for (const object of objects) {
    const namespace = object.metadata.namespace ?? '';
    const group = groups.get(namespace) ?? [];
    group.push(object);
    groups.set(namespace, group);
  }
  return groups;
}
