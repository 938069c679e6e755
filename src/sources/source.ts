import type { KnownKind } from '../objects/kinds.ts';
import type { Applications } from '../policy/membership.ts';
import type { KubeObject, OwnerReference } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import type { GuardRecords } from './guard-records.ts';
import type { Related } from './related.ts';
import type { Observation } from './watch/session.ts';

/** Objects to look at, from a cluster or from files, with what their verdicts and diagnoses depend on. */
export interface Source {
  /** Where the objects are from, to follow "in". */
  readonly origin: string;
  /** The kinds that were asked for, as the cluster serves them. Files have none. */
  readonly resources?: readonly KnownKind[];
  readonly subjects: readonly Subject[];
  /** The conflicts that recordings among the files show. */
  readonly observations?: readonly Observation[];
  /** What could not be seen, and how to change that. Looking things up can add to it. */
  readonly notes: Set<string>;
  /** A message for each saved file that could not be read. The command goes on without it, and exits 2. */
  readonly errors?: readonly string[];
  /** Present if a verdict depends on Applications that may not be read. */
  readonly applicationsRefusal?: Error;
  applications(namespace: string): Applications;
  owningResource(subject: Subject, reference: OwnerReference): Promise<KubeObject | undefined>;
  argoApplicationNames(): Promise<ReadonlySet<string>>;
  readonly related: Related;
  readonly records: GuardRecords;
}
