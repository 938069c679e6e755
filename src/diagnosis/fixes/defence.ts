/** The one entry of the guard's configuration that deals with a key, with the defence that will work. */
import { findBuiltIn, qualifiedKind, whyNotGuardable } from '../../objects/kinds.ts';
import type { Key, Subject } from '../../objects/subject.ts';
import { ruleOf, type Decision } from '../../policy/judge.ts';
import type { Snippet } from '../../tools/fixes.ts';
import { STATUS_RULE } from '../../tools/hooks/applications.ts';
import { builtInOwnerOf, ownerOf } from '../../tools/owners.ts';
import { isAddedAtAdmission, writerOfKey, writerOn } from '../../tools/writers.ts';
import type { Advice, Defence, Effect } from '../assessment.ts';
import type { FixContext } from '../check.ts';
import { isStamp, seemsNeeded } from '../foreign.ts';
import { callsForPreserve, preserveLists, preserveSnippet } from '../preserving.ts';
import { removalOf } from './removal.ts';

// In a configuration, other characters could be a pattern.
export const LITERAL_NAME = /^[\w.:-]+$/;
export const LITERAL_KEY = /^([A-Za-z0-9][A-Za-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

// A rule that names such a key would remove nothing, or something that must stay.
const BEYOND_RULES = new Set(['protected', 'allowed', 'declared', 'owner', 'member']);

/** How the guard can keep a key that nothing needs from doing harm. Undefined if it cannot. */
function defenceAgainst(context: FixContext, key: Key): Defence | undefined {
  const { subject } = context;
  if (key.label || isStamp(subject, key)) return undefined;
  // A webhook that runs after the guard's puts its key back on every write.
  const isUnowned = key.writers.length === 0 && !writerOfKey(subject, key.key)?.managers.sources.length;
  if (isUnowned || isAddedAtAdmission(subject, key)) return undefined;
  return key.location === 'template' ? { by: 'webhook' } : defenceOfMetadata(context, key);
}

function defenceOfMetadata(context: FixContext, key: Key): Defence {
  const { subject, targets } = context;
  const writer = writerOn(subject, key.key);
  const returnsAtOnce = writer?.persistent && !/^(in|within) /.test(writer.returns);
  const resources = context.surroundings?.()?.settings ?? context.resources;
  const target =
    returnsAtOnce &&
    builtInOwnerOf(subject)?.hook.tagTarget?.({ subject, annotation: key, targets, resources });
  if (target) return { by: 'tag', target };
  // Removal is a race. It beats only an owner that looks seldom, and only while the key stays away.
  return { by: ownerOf(subject)?.onFight === 'persist' && !writer?.persistent ? 'removal' : 'webhook' };
}

export function defenceFor(context: FixContext, key: Key, effect: Effect): Advice | undefined {
  const { subject } = context;
  // A saved manifest may name no namespace, so only the kind can tell that it has none.
  const builtIn = findBuiltIn(qualifiedKind(subject.type));
  if ((builtIn ? whyNotGuardable(builtIn) : !subject.namespace) || !LITERAL_KEY.test(key.key))
    return undefined;
  if (effect === 'lost' || seemsNeeded(subject, key)) return preserving(subject, key, effect);

  // Under the other effects, the owner takes the key out anyway.
  if (!key.known && (effect === 'drift' || effect === 'conflict')) return undefined;

  const decision = context.judgements?.find(
    ({ annotation }) => annotation.key === key.key && annotation.location === key.location,
  )?.decision;
  const defence = BEYOND_RULES.has(decision?.verdict ?? '') ? undefined : defenceAgainst(context, key);
  return defence && LITERAL_NAME.test(subject.name)
    ? ruleAgainst(context, key, defence, decision)
    : undefined;
}

function ruleAgainst(context: FixContext, key: Key, defence: Defence, decision?: Decision): Advice {
  const { subject } = context;
  const outside =
    STATUS_RULE.keys.includes(key.key) || (decision && ruleOf(decision)?.outside === 'applications');
  const lines = [
    ...(outside ? ['    outside: applications'] : []),
    `    action: ${defence.by === 'tag' ? `tag\ntag:\n  ${defence.target}` : 'remove'}`,
  ];
  const condition = key.known ? 'Let' : 'If nothing needs the key, let';
  // The guard never changes a stored pod template, and no listed owner is there to take the key out.
  const isStored = key.location === 'template' && key.known && !ownerOf(subject);
  return {
    side: 'guard',
    does: 'defends',
    defence,
    text: `${condition} ${howTo(defence, key)}${unwatched(context)}${isStored ? ' Removing the stored key rolls the pods.' : ''}`,
    snippet: entryFor('rules', subject, key, lines),
    change: isStored ? removalOf(subject, key) : undefined,
  };
}

function unwatched({ subject, risksOnly }: FixContext): string {
  return risksOnly ? ` It needs ${qualifiedKind(subject.type)} under "kinds".` : '';
}

function howTo({ by }: Defence, { location }: Key): string {
  if (by === 'tag')
    return 'the guard tag it, with a rule that names it. Removal would lose, since the key returns at once.';
  if (by === 'removal')
    return 'the guard remove it, with a rule that names it. That usually comes before the next sync, and the webhook makes it certain.';
  const limit = location === 'template' ? 'never touches a pod template' : 'is a race with the owner';
  return `the guard's webhook keep it out, with a rule that names it. Removal without the webhook ${limit}.`;
}

function preserving(subject: Subject, key: Key, effect: Effect): Advice | undefined {
  if (!callsForPreserve(subject, key, effect)) return undefined;
  const { finalizers } = preserveLists(subject, key);
  const more =
    finalizers.length > 0 ? " The entry covers this tool's finalizer too, which only the webhook keeps." : '';
  return {
    side: 'guard',
    does: 'defends',
    text: `Let the guard keep the key, with a "preserve" entry. It needs ${qualifiedKind(subject.type)} under "kinds", and without the webhook the key is missing until the guard restores it.${more}`,
    snippet: preserveSnippet(subject, key),
  };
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
