import type { Owner } from '../tools/owners.ts';
import type { TagTargets } from '../tools/fixes.ts';
import type { KubeObject } from '../objects/objects.ts';
import type { Key, Subject } from '../objects/subject.ts';
import type { Risk, Step } from './risk.ts';
import type { Rollout } from './rollouts.ts';

export interface ArgoApplication {
  /** Undefined if none of its own objects shows that. */
  readonly tracking?: 'label' | 'annotation';
  readonly prunes: boolean;
}

/** What is known beyond the object itself. Less of it gives fewer or less certain risks, never an error. */
export interface Evidence {
  /** Where the configuration says that owners keep their settings. Only remedies use it. */
  readonly targets: TagTargets;
  /** Lets a command hold a key's value, so that it still works once the key is wiped. */
  readonly values?: boolean;
  /** What was found of the resources that the owner's `reads` names. */
  readonly resources?: readonly KubeObject[];
  /** Whether the running owner has read a key's entry in its ignore list. Undefined where the guard has no such tag. */
  readonly tagged?: (key: Key) => boolean | undefined;
  readonly rollouts?: readonly Rollout[];
  /** The annotations that the guard is in a fight over, whether or not they are there now. */
  readonly fights?: readonly Key[];
  /** What is known of the Argo CD Applications that this object's labels name. */
  readonly argoApplications?: ReadonlyMap<string, ArgoApplication>;
}

/** One object, with who reacts on it. */
export interface Inputs extends Evidence {
  readonly subject: Subject;
  readonly owner?: Owner;
}

/** A risk, without what follows from its object and its key. */
export interface Hazard extends Pick<Risk, 'effect' | 'basis' | 'reason' | 'owner'> {
  readonly key: Key;
  readonly remedy: () => Step[];
}
