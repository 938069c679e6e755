import { UserError } from '../errors.ts';
import { BUILT_IN_KINDS, findBuiltIn, parseSpelling, whyNotGuardable } from '../objects/kinds.ts';
import { truncate } from '../text/phrases.ts';
import { nearest } from './nearest.ts';

const NAMES = BUILT_IN_KINDS.flatMap(({ kind, plural }) => [kind, plural]);

/** Refuses what cannot be a kind in any cluster. In an "allow" entry it would silently keep nothing. */
export function checkKind(spelling: string): string {
  if (spelling.length > 320 || !/^[a-z][a-z0-9-]*(\.[a-z0-9-]+)*$/i.test(spelling)) {
    throw new UserError(
      `"${truncate(spelling, 100)}" is not a kind. Write it as for kubectl: StatefulSet, sts or widgets.example.com.`,
    );
  }
  const { name, group } = parseSpelling(spelling);
  // The group of a custom kind has a dot.
  if (findBuiltIn(spelling) || group?.includes('.')) return spelling;

  const guess = findBuiltIn(name)?.kind ?? nearest(name, NAMES).name;
  if (group !== undefined) {
    throw new UserError(
      `the group "${group}" has no kind "${name}". Write "${guess}", or a custom kind with its whole group.`,
    );
  }
  if (name.length > 7 && nearest(name, NAMES).distance <= 2) {
    throw new UserError(
      `"${spelling}" looks like a typo for "${guess}". For a custom kind, add its group: ${spelling}.example.com.`,
    );
  }
  return spelling;
}

export function checkGuardedKind(spelling: string): string {
  const builtIn = findBuiltIn(checkKind(spelling));
  const refusal = builtIn && whyNotGuardable(builtIn);
  if (refusal) throw new UserError(refusal);
  return spelling;
}
