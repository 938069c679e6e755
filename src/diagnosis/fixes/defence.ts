/** The one rule of the guard's that deals with a key, with the defence that will work. */
import { asBuiltIn, qualifiedKind, whyNotGuardable } from '../../objects/kinds.ts';
import { isStatefulSet, type Key, type Subject } from '../../objects/subject.ts';
import { ruleOf, type Decision } from '../../policy/judge.ts';
import { entryToAdd } from '../../policy/reasons.ts';
import type { Snippet } from '../../tools/fixes.ts';
import { STATUS_RULE } from '../../tools/hooks/applications.ts';
import { builtInOwnerOf, ownerOf } from '../../tools/owners.ts';
import { toolsOf } from '../../tools/tools.ts';
import { isAddedAtAdmission, writerOfKey, writerOn } from '../../tools/writers.ts';
import type { Advice, Defence, Effect } from '../assessment.ts';
import type { FixContext } from '../check.ts';
import { isStamp } from '../foreign.ts';
import { removalOf } from './removal.ts';

// In a configuration, other characters could be a pattern.
export const LITERAL_NAME = /^[\w.:-]+$/;
export const LITERAL_KEY = /^([A-Za-z0-9][A-Za-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

// A rule that names such a key would remove nothing, or something that must stay.
const BEYOND_RULES = new Set(['protected', 'allowed', 'declared', 'owner', 'member']);

/** Whether the guard can work on this object, and an entry can name this key. */
export function canGuard({ type, namespace }: Subject, key: string): boolean {
  // A saved manifest may name no namespace, so only the kind can tell that it has none.
  const builtIn = asBuiltIn(type);
  return (builtIn ? !whyNotGuardable(builtIn) : namespace !== '') && LITERAL_KEY.test(key);
}

/** For a key that nothing needs. Undefined if no rule would help. */
export function ruleAgainst(context: FixContext, key: Key, effect: Effect): Advice | undefined {
  const { subject, judgements } = context;
  // Under these effects, the owner takes the key out anyway.
  if (!key.known && (effect === 'drift' || effect === 'conflict')) return undefined;
  const judgement = judgements?.find(
    ({ annotation }) => annotation.key === key.key && annotation.location === key.location,
  );
  const entry = judgement && !key.label && entryToAdd(judgement, toolsOf(subject));
  if (entry) return { side: 'guard', ...entry };
  const decision = judgement?.decision;
  const defence = BEYOND_RULES.has(decision?.verdict ?? '') ? undefined : defenceAgainst(context, key);
  return defence && LITERAL_NAME.test(subject.name) ? ruleFor(context, key, defence, decision) : undefined;
}

function ruleFor(
  { subject, risksOnly }: FixContext,
  key: Key,
  defence: Defence,
  decision?: Decision,
): Advice {
  const condition = key.known ? 'Let' : 'If nothing needs the key, let';
  // Saved objects and recordings are judged whatever their kind, and the guard's default is StatefulSets alone.
  const unwatched =
    risksOnly || !isStatefulSet(subject) ? ` It needs ${qualifiedKind(subject.type)} under "kinds".` : '';
  // The guard never changes a stored pod template, and no listed owner is there to take the key out.
  const isStored = key.location === 'template' && key.known && !ownerOf(subject);
  return {
    side: 'guard',
    does: 'defends',
    defence,
    text: `${condition} ${howTo(defence, key)}${unwatched}${isStored ? ' Removing the stored key rolls the pods.' : ''}`,
    snippet: entryFor('rules', subject, key, ruleLines(key, defence, decision)),
    change: isStored ? removalOf(subject, key) : undefined,
  };
}

function defenceAgainst({ subject, targets, resources }: FixContext, key: Key): Defence | undefined {
  if (key.label || isStamp(subject, key)) return undefined;
  // A webhook that runs after the guard's puts its key back on every write.
  const isUnowned = key.writers.length === 0 && !writerOfKey(subject, key.key)?.managers.sources.length;
  if (isUnowned || isAddedAtAdmission(subject, key)) return undefined;
  if (key.location === 'template') return { by: 'webhook' };

  const { persistent, atOnce } = writerOn(subject, key.key) ?? {};
  // Removal is a race. It beats only an owner that looks seldom, and only while the key stays away.
  if (!persistent) return { by: ownerOf(subject)?.onFight === 'persist' ? 'removal' : 'webhook' };
  const target = builtInOwnerOf(subject)?.hook.tagTarget?.({ subject, annotation: key, targets, resources });
  return atOnce && target ? { by: 'tag', target } : { by: 'webhook' };
}

function ruleLines({ key }: Key, { by, target }: Defence, decision?: Decision): string[] {
  const outside =
    STATUS_RULE.keys.includes(key) || (decision && ruleOf(decision)?.outside === 'applications');
  return [
    ...(outside ? ['    outside: applications'] : []),
    `    action: ${by === 'tag' ? `tag\ntag:\n  ${target}` : 'remove'}`,
  ];
}

function howTo({ by }: Defence, { location }: Key): string {
  if (by === 'tag')
    return 'the guard tag it, with a rule that names it. A removal would not last, since the key returns at once.';
  if (by === 'removal')
    return 'the guard remove it, with a rule that names it. That usually comes before the next sync, and the webhook makes it certain.';
  const limit = location === 'template' ? 'never touches a pod template' : 'is a race with the owner';
  return `the guard's webhook keep it out, with a rule that names it. Removal without the webhook ${limit}.`;
}

/** An entry that is no wider than the case. */
export function entryFor(
  section: 'rules' | 'allow',
  { type, namespace, name }: Subject,
  key: Key,
  lines: readonly string[] = [],
): Snippet {
  const objects = [
    '    objects:',
    `      kinds: [${qualifiedKind(type)}]`,
    ...(namespace ? [`      namespaces: [${JSON.stringify(namespace)}]`] : []),
    `      names: [${JSON.stringify(name)}]`,
  ];
  return {
    head: `${section}:\n  - ${key.label ? 'labels' : 'keys'}:\n`,
    items: [`      - ${JSON.stringify(key.key)}`],
    tail: ['', ...objects, ...lines].join('\n'),
  };
}
