import type { Inputs } from '../controller/inputs.ts';
import { restorableIn, withLabels } from '../controller/verdicts.ts';
import type { Judgement } from '../../policy/judge.ts';
import { findLoss, type Loss, type MetadataKey } from '../../policy/preserve.ts';
import { objectId, type Subject } from '../../objects/subject.ts';
import { keysToPrevent } from '../../policy/write.ts';

export interface ReviewedWrite {
  readonly stored: Subject;
  readonly written: Subject;
  readonly subResource: string;
  readonly user: string;
}

export interface WriteVerdicts {
  /** The keys to take out of the write. */
  readonly stopped: readonly Judgement[];
  /** The preserved keys that it deletes. */
  readonly loss?: Loss;
  /** Those of them to put back. */
  readonly held: readonly MetadataKey[];
}

export function judgeWrite(
  { stored, written, subResource, user }: ReviewedWrite,
  inputs: Inputs,
  now: number,
): WriteVerdicts {
  const { config: policy, applications } = inputs;
  const exempt = inputs.exempt.get(objectId(stored));
  const admission = { user };
  // A write need not repeat the deletionTimestamp, and a finalizer that is kept now would block the deletion.
  const loss = stored.deleting ? undefined : findLoss(stored, written, { policy, exempt, admission });
  const held = restorableIn(stored, loss);
  const whole = withLabels(written, held);
  return {
    stopped: keysToPrevent(stored, whole, subResource, { policy, applications, exempt, now, admission }),
    loss,
    held,
  };
}
