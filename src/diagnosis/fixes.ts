/** The fixes for a key, in their order: stop the writer, tell the owner, a rule for the guard. */
import { qualifiedKind } from '../objects/kinds.ts';
import { MARKER_KEY } from '../objects/objects.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { removeCommand } from '../tools/commands.ts';
import { declaringPlace, type Case } from '../tools/fixes.ts';
import { mainOwnerOf, ownerOf, type Owner } from '../tools/owners.ts';
import { isTolerant } from '../tools/reactions.ts';
import { isAddedAtAdmission, writerOfKey, writerOn } from '../tools/writers.ts';
import type { Effect, Fix } from './assessment.ts';
import type { Context } from './check.ts';
import { isNeeded, isStamp } from './foreign.ts';
import { leading, managerNames } from './wording.ts';

export type FixContext = Pick<Context, 'subject' | 'targets' | 'resources' | 'values' | 'preserved'>;

/** For an annotation or a label. Without `effect` it is no risk, but the configuration does not want it there. */
export function fixesFor(context: FixContext, key: Key, effect?: Effect): Fix[] {
  const { subject, targets, resources, values, preserved } = context;
  const of = { subject, targets, resources, annotation: values ? key : { ...key, value: undefined } };
  if (preserved?.(key)) return [keepPreserved(of)];

  // Only a risk is reason enough to guess at the settings of an operator that no entry covers.
  const owner = (effect ? mainOwnerOf : ownerOf)(subject);
  const told = owner && tellOwner(owner, of);
  const fixes = [
    effect || !isNeeded(subject, key) ? stopWriter(subject, key, effect) : undefined,
    told?.does === 'nothing' ? undefined : told,
    effect ? askGuard(subject, key, effect) : owner ? undefined : withoutOwner(subject, key),
  ].filter((fix) => fix !== undefined);
  if (fixes.length > 0) return fixes;
  return told && !effect
    ? [told]
    : [{ side: 'writer', text: 'Find out what writes the key, and make it leave this object alone.' }];
}

function stopWriter(subject: Subject, key: Key, effect?: Effect): Fix | undefined {
  const writer = writerOn(subject, key.key);
  if (writer) return writer.optOut === undefined ? undefined : { side: 'writer', text: writer.optOut };
  // Without its writer, a key that something needs would be gone for good.
  if (effect === 'lost' || isNeeded(subject, key)) return undefined;
  if (isAddedAtAdmission(subject, key)) {
    return {
      side: 'writer',
      text: 'If nothing needs the key, exclude this object from the webhook or policy that adds it. "kubectl get mutatingwebhookconfigurations" lists the webhooks.',
    };
  }
  if (key.writers.length === 0 || key.writers.every(subject.tools.isInteractive)) return undefined;
  const text = `If nothing needs the key, configure ${managerNames(key.writers)} to leave this object alone.`;
  return { side: 'writer', text };
}

function tellOwner(owner: Owner, of: Case): Fix {
  const { subject, annotation: key } = of;
  const remedy = owner.remedy(of);
  if (remedy.does !== 'declares' || !isStamp(subject, key)) return { side: 'owner', ...remedy };
  // A declared stamp would never change again, so a command that declares it would only look like a fix.
  const text = `${leading(owner.name)} cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in ${declaringPlace(subject)}.`;
  return { side: 'owner', text };
}

function askGuard(subject: Subject, key: Key, effect: Effect): Fix | undefined {
  if (key.label || !subject.namespace || subject.type.kind === 'Secret' || isStamp(subject, key))
    return undefined;
  const kind = qualifiedKind(subject.type);
  const entry = `  - keys: [${JSON.stringify(key.key)}]\n    objects: { kinds: [${kind}] }`;
  if (effect === 'lost' || isNeeded(subject, key)) {
    // Against an owner that answers with a recreation or a restart, a key that is held would never stop them.
    if (key.location === 'template' || effect !== 'lost') return undefined;
    return {
      side: 'guard',
      text: `Let the guard keep the key, with a "preserve" entry. It needs ${kind} under "kinds", and without the webhook the key is missing until the guard restores it.`,
      snippet: `preserve:\n${entry}\n    action: restore`,
    };
  }
  // A webhook that runs after the guard's puts its key back on every write.
  const fromWebhook = key.writers.length === 0 && !writerOfKey(subject, key.key)?.managers.sources.length;
  if (key.known?.class !== 'informational' || fromWebhook) return undefined;
  const limit = key.location === 'template' ? 'never touches a pod template' : 'is a race with the owner';
  const text = `Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook ${limit}.`;
  const fix: Fix = { side: 'guard', text, snippet: `rules:\n${entry}\n    action: remove` };
  return ownerOf(subject) ? fix : withRemoval(fix, subject, key);
}

function withoutOwner(subject: Subject, key: Key): Fix {
  const { known } = key;
  if (known && known.class !== 'informational')
    return {
      side: 'owner',
      text: `Declare the key where the object is defined. Without it, ${known.removal}.`,
    };
  const text = `If nothing needs the key, stop the write at admission with the guard's webhook. An in-house operator can also skip the keys in ${MARKER_KEY}.`;
  return withRemoval({ side: 'guard', text }, subject, key);
}

/** The guard never changes a stored pod template, so a key that is there already is for a person to take out. */
function withRemoval(fix: Fix, subject: Subject, key: Key): Fix {
  if (key.location === 'metadata') return fix;
  // An unknown key may hold an identity or an address.
  const commands = key.known && removeCommand(subject, key);
  return { ...fix, text: `${fix.text} Removing the stored key rolls the pods.`, commands };
}

/** The configuration says that the key must stay, so its writer is not the side to give way. */
function keepPreserved(of: Case): Fix {
  const owner = ownerOf(of.subject);
  const reaction = owner?.reaction(of.subject, of.annotation, of.resources) ?? 'unknown';
  if (owner && reaction !== 'unknown' && !isTolerant(reaction)) return tellOwner(owner, of);
  return {
    side: 'owner',
    text: "Make the tool that rewrites this object keep foreign keys. The guard's webhook can block the deletion, and reports who tries to delete it.",
  };
}
