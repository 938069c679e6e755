/** The `preserve` entry for what one tool has put on an object, and the owner wipes. */
import { difference, uniq } from 'es-toolkit';
import type { Field } from '../objects/diff.ts';
import { inDomain } from '../objects/keys.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import { MANAGED_BY } from '../objects/objects.ts';
import { LAST_APPLIED, mainManagers, type Key, type Subject } from '../objects/subject.ts';
import { isGeneric } from '../tools/tools.ts';
import { writerOn } from '../tools/writers.ts';
import type { Advice, Effect } from './assessment.ts';
import type { SeenConflict } from './conflict/history.ts';
import { keysOf } from './detail.ts';
import { LITERAL_KEY } from './fixes/defence.ts';
import { isForeign, isStamp, seemsNeeded } from './foreign.ts';

export type PreserveLists = Record<'keys' | 'labels' | 'finalizers' | 'users', string[]>;

// Each key is compared with the others.
const MOST_KEYS = 100;

/** A writer that puts its key back needs no help, and the guard would only join the fight. */
function canBeKept(subject: Subject, key: Key): boolean {
  return key.location === 'metadata' && !isStamp(subject, key) && !writerOn(subject, key.key)?.persistent;
}

/** For a key that must stay. */
export function preserveAdvice(subject: Subject, key: Key, effect: Effect): Advice | undefined {
  // Against an owner that answers with a recreation or a restart, a key that is held would never stop them.
  if ((effect !== 'lost' && effect !== 'fight') || !canBeKept(subject, key)) return undefined;
  const { finalizers } = preserveLists(subject, key);
  const more =
    finalizers.length > 0 ? " The entry covers this tool's finalizer too, which only the webhook keeps." : '';
  const text = `Let the guard keep the key, with a "preserve" entry. It needs ${qualifiedKind(subject.type)} under "kinds", and without the webhook the key is missing until the guard restores it.${more}`;
  return preserving(subject, key, text);
}

export function preserving(subject: Subject, key: Key, text: string): Advice {
  const head = `preserve:\n${itemFor(subject, preserveLists(subject, key))}`;
  return { side: 'guard', does: 'defends', text, snippet: { head } };
}

export function preservingFinalizer(subject: Subject, finalizer: string, conflict?: SeenConflict): Advice {
  const users = wipersIn(conflict);
  const lacking =
    ' Fill in "users" with the user that wipes it, which the alert "deletion-attempted" then names.';
  const text = `Let the guard's webhook keep the finalizer, with a "preserve" entry. It needs ${qualifiedKind(subject.type)} under "kinds".${users.length > 0 ? '' : lacking}`;
  const items = [itemFor(subject, { keys: [], labels: [], finalizers: [finalizer], users })];
  return { side: 'guard', does: 'defends', text, snippet: { head: 'preserve:\n', items } };
}

function itemFor({ type, namespace }: Subject, lists: PreserveLists): string {
  return preserveItem(lists, qualifiedKind(type), namespace ? [namespace] : undefined).join('\n');
}

/** The key, with the other annotations, labels and finalizers of its tool. An owner that wipes one often wipes all. */
export function preserveLists(subject: Subject, key: Field): PreserveLists {
  if (key.finalizerName !== undefined)
    return { keys: [], labels: [], finalizers: [key.finalizerName], users: likelyUsers(subject) };
  const [domain = ''] = key.key.split('/');
  const isOfTool = (other: Key): boolean =>
    other.writers.some((writer) => key.writers.includes(writer) && !subject.tools.isInteractive(writer)) ||
    (key.key.includes('/') && !key.known && inDomain(other.key, domain));
  const beside = keysOf(subject)
    .slice(0, MOST_KEYS)
    .filter((each) => isOfTool(each) && isForeign(subject, each) && each.key !== LAST_APPLIED)
    .filter((each) => seemsNeeded(subject, each) && canBeKept(subject, each));
  const names = (keys: readonly Key[]): string[] =>
    uniq(keys.map((each) => each.key).filter((name) => LITERAL_KEY.test(name))).sort();
  const finalizers = names(subject.detail?.finalizers.filter(isOfTool) ?? []);
  return {
    keys: names([key, ...beside].filter(({ label }) => !label)),
    labels: names([key, ...beside].filter(({ label }) => label)),
    finalizers,
    users: finalizers.length > 0 ? likelyUsers(subject) : [],
  };
}

/** The users that an audit log shows taking a finalizer off. Its own controller, which adds it, must stay able to. */
export function wipersIn(conflict: SeenConflict | undefined): string[] {
  const usersThat = (type: string): string[] =>
    conflict?.history.moves.flatMap((move) => (move.type === type && move.user) || []) ?? [];
  return difference(uniq(usersThat('removed')), usersThat('added')).filter((user) =>
    /^[\w.:@/-]+$/.test(user),
  );
}

/** No stored object names a user, but an operator's ServiceAccount usually has the operator's name. */
function likelyUsers(subject: Subject): string[] {
  const name = [subject.labels[MANAGED_BY] ?? '', ...mainManagers(subject)].find(
    (each) => /^[a-z0-9-]+$/.test(each) && !isGeneric(each) && !subject.tools.isInteractive(each),
  );
  return name ? [`system:serviceaccount:*:${name}`] : [];
}

/** One item of the list `preserve`. Keeping a key harms nothing, so it covers all objects of the kind. */
export function preserveItem(lists: PreserveLists, kind: string, namespaces?: readonly string[]): string[] {
  const list = (items: readonly string[]): string =>
    `[${items.map((each) => JSON.stringify(each)).join(', ')}]`;
  const fields = Object.entries(lists).flatMap(([name, items]) =>
    items.length > 0 ? `${name}: ${list(items)}` : [],
  );
  const hint = [
    ...(lists.users.length > 0 ? [] : ['# users: ["system:serviceaccount:NAMESPACE:NAME"]']),
    '# Only the webhook keeps a finalizer, and only against "users". Its alert',
    '# "deletion-attempted" names the user who wipes it.',
  ];
  return [
    ...fields,
    ...(lists.finalizers.length > 0 ? hint : []),
    `objects: { kinds: [${kind}]${namespaces ? `, namespaces: ${list(namespaces)}` : ''} }`,
    'action: restore',
  ].map((line, index) => (index === 0 ? '  - ' : '    ') + line);
}
