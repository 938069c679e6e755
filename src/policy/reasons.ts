import type { Remedy } from '../tools/fixes.ts';
import type { Tools } from '../tools/tools.ts';
import type { Decision, Judgement, Restraint } from './judge.ts';
import type { Rule } from './policy.ts';

const RESTRAINTS: Record<Restraint, string> = {
  template: 'It is in the pod template, where a removal would roll the pods again.',
  overwritten: "It overwrote the owner's value, so a removal would delete a key that the owner needs.",
  editor: 'Its writer also set a field of the object, so it may need the key.',
  'no-owner': 'The object has no known owner, so "unlisted" only reports.',
  'operator-hidden':
    'The object is a claim or a ServiceAccount, was made from a workload\'s template or was restored. The writer may be its operator, so "unlisted" only reports.',
  'operator-name':
    'The writer may be the object\'s operator under a second name, so "unlisted" only reports.',
  kubectl: 'A person may have set it with kubectl, so "unlisted" only reports.',
  'out-of-scope': '"unlisted" does not apply here.',
  'applications-unknown': 'The Applications cannot be read, so the object may be a member.',
};

const ALLOWED_BY = {
  allow: 'An "allow" entry matches.',
  preserve: 'A "preserve" entry matches.',
  exemption: 'It is exempt until the exemption is lifted.',
};

export function reasonFor(judgement: Judgement): string {
  const { restraint } = judgement.decision;
  return restraint ? `${verdictReason(judgement)} ${RESTRAINTS[restraint]}` : verdictReason(judgement);
}

function verdictReason({ annotation: { known }, decision }: Judgement): string {
  switch (decision.verdict) {
    case 'protected':
      if (!decision.liftable) return `It belongs to ${decision.by}, and no setting removes it.`;
      return `${decision.blocks ? `Rule "${decision.blocks.name}" matches, but the` : 'The'} key is in ${decision.by}. It stays until an entry under "tools" says that a third party writes it.`;
    case 'allowed':
      return decision.team ? "An entry of the team's allowlist matches." : ALLOWED_BY[decision.by];
    case 'declared':
      return "It is in the object's manifest, so a removal would only create drift.";
    case 'load-bearing':
      return `It belongs to ${known?.tool}. Without it, ${known?.removal}.`;
    case 'owner':
      return "The object's owner wrote it.";
    case 'member':
      return `Rule "${decision.rule.name}" matches, but ${decision.of} covers the object.`;
    case 'polluted':
      return `Rule "${decision.rule.name}" matches${decision.restraint === 'applications-unknown' ? '' : outsideOf(decision.rule)}.`;
    case 'unattributed':
      return 'No writer is known, and no rule names it.';
    case 'foreign':
      return 'The main owner did not write it, and no rule or "allow" entry matches.';
  }
}

function outsideOf({ outside }: Rule): string {
  if (!outside) return '';
  return `, and ${outside === 'applications' ? 'no Application selects' : 'its "outside" selector does not match'} this object`;
}

/** The line of the configuration behind a decision. */
export function lineOf(decision: Decision): number | undefined {
  if ('rule' in decision) return decision.rule.line;
  if (decision.verdict === 'protected') return decision.blocks?.line;
  if (decision.verdict === 'foreign') return decision.unlisted.line;
  return decision.verdict === 'allowed' ? decision.line : undefined;
}

/** The entry that lets a rule act on a key which only the owner's domain protects. */
export function entryToAdd(
  { annotation: { key, writers, known }, decision }: Judgement,
  { own }: Tools,
): Remedy | undefined {
  if (decision.verdict !== 'protected' || !decision.liftable) return undefined;
  const text =
    'If the owner does not read this key, list it under "writes" in an entry for its writer under "tools". A rule can then act on it.';
  // In the configuration, any other name could be a pattern that covers more than this case.
  if (![key, ...writers].every((name) => /^\w[\w./:@-]*$/.test(name))) return { text };
  // A built-in tool's name extends its entry. One of the user's own may not come twice.
  const isBuiltIn = known && !own.some(({ name }) => name === known.tool);
  const lines = [
    'tools:',
    `  - name: ${JSON.stringify(isBuiltIn ? known.tool : writers[0]?.slice(0, 100))}`,
    `    managers: ${JSON.stringify(writers)}`,
    `    writes: [{ keys: ${JSON.stringify([key])} }]`,
  ];
  return { text, snippet: { head: lines.join('\n') } };
}
