/** A policy that runs out of its cost budget does nothing, without a word. So one that could is not exported. */
import { sumBy } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import type { Variable } from './cel.ts';

/** The largest write that a policy is sure to judge. Costs are linear in the lengths, so those are averages. */
export const LARGEST_WRITE = { keys: 200, keyLength: 100, writersOfKey: 2, nameLength: 64 };

// PerCallLimit and RuntimeCELCostBudget, in k8s.io/apiserver/pkg/apis/cel.
const MOST_PER_EXPRESSION = 1_000_000;
const MOST_PER_MUTATION = 10_000_000;
// For the parts that no configuration changes, with 20 managedFields entries and a last-applied manifest of 32 KiB.
const FIXED_COST = 2_000_000;
// cel-go's parser takes no more.
const LONGEST_EXPRESSION = 100_000;
// `kubectl apply` copies the policy into an annotation, and annotations hold 256 KiB.
const MOST_BYTES = 240 * 1024;

const CURE = 'Merge entries, shorten their patterns, or use the webhook.';

/** The cost of a comprehension over the keys of a write, given the cost of its condition. */
export function forEachKey(cost: number): number {
  return LARGEST_WRITE.keys * (cost + 20);
}

export function checkLimits(variables: readonly Variable[]): void {
  const refuse = (what: string, cost: number, limit: number): never => {
    throw new UserError(
      `${what} could cost ${cost} on a write of ${LARGEST_WRITE.keys} annotations, and the API server stops CEL at ${limit}. ${CURE}`,
    );
  };
  for (const { name, about, cel, cost = 0 } of variables) {
    const part = `the policy's variable "${name}" (${about.replace(/\.$/, '')})`;
    if (cost > MOST_PER_EXPRESSION) refuse(part, cost, MOST_PER_EXPRESSION);
    if (about.length + cel.length > LONGEST_EXPRESSION - 1000)
      throw new UserError(
        `${part} is too long for CEL, which takes ${LONGEST_EXPRESSION} characters. ${CURE}`,
      );
  }
  const total = FIXED_COST + sumBy(variables, ({ cost = 0 }) => cost);
  if (total > MOST_PER_MUTATION) refuse('the policy', total, MOST_PER_MUTATION);
  if (JSON.stringify(variables).length > MOST_BYTES)
    throw new UserError(
      `the policy is over ${MOST_BYTES / 1024} KiB, too large for "kubectl apply". ${CURE}`,
    );
}
