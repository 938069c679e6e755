/** The steps of a remedy, in their order: stop the writer, tell the owner, a rule for the guard. */
import { declaringPlace, type Case } from '../tools/fixes.ts';
import { mainOwnerOf } from '../tools/owners.ts';
import { qualifiedKind } from '../objects/kinds.ts';
import type { Key, Subject } from '../objects/subject.ts';
import { writerOfKey, writerOn, writerOfPath } from '../tools/writers.ts';
import { isAddedAtAdmission, isNeeded, isStamp } from './foreign.ts';
import type { Inputs } from './hazard.ts';
import type { Effect, Risk, Step } from './risk.ts';
import { leading, managerNames } from './wording.ts';

/** For an annotation or a label, on the object or in its pod template. */
export function remedyForKey(
  { subject, targets, resources, values }: Pick<Inputs, 'subject' | 'targets' | 'resources' | 'values'>,
  key: Key,
  effect: Effect,
): Step[] {
  const of = { subject, annotation: key, targets, resources };
  const shown = values ? of : { ...of, annotation: { ...key, value: undefined } };
  const steps = [stopWriter(of, effect), tellOwner(shown), askGuard(of, effect)];
  const found = steps.filter((step) => step !== undefined);
  return found.length > 0
    ? found
    : [{ changes: 'writer', text: 'Find out what writes the key, and make it leave this object alone.' }];
}

/** For any other field, such as an environment variable. `managers` are those that changed it. */
export function remedyForPath(subject: Subject, path: string, managers: readonly string[]): Step[] {
  const optOut = writerOfPath(subject, path, managers)?.optOut;
  const writer = managers.length > 0 ? managerNames(managers) : 'its writer';
  const owner = mainOwnerOf(subject)?.name ?? "the object's owner";
  return [
    { changes: 'writer', text: optOut ?? `Configure ${writer} to leave this object alone.` },
    {
      changes: 'owner',
      text: `Set the field through ${owner}, or leave it out there, so that it has one writer.`,
    },
  ];
}

/** The steps on one line, without their commands. It is safe to send in an alert. */
export function remedyLine({ remedy }: Pick<Risk, 'remedy'>): string {
  return remedy.map(({ text }, index) => (index === 0 ? text : `Or: ${text}`)).join(' ');
}

function stopWriter({ subject, annotation: key }: Case, effect: Effect): Step | undefined {
  const writer = writerOn(subject, key.key);
  if (writer) return writer.optOut === undefined ? undefined : { changes: 'writer', text: writer.optOut };
  // Without its writer, a key that something needs would be gone for good.
  if (effect === 'lost' || isNeeded(subject, key)) return undefined;
  if (isAddedAtAdmission(subject, key)) {
    return {
      changes: 'writer',
      text: 'If nothing needs the key, exclude this object from the webhook or policy that adds it. "kubectl get mutatingwebhookconfigurations" lists the webhooks.',
    };
  }
  if (key.writers.length === 0 || key.writers.every(subject.tools.isInteractive)) return undefined;
  const text = `If nothing needs the key, configure ${managerNames(key.writers)} to leave this object alone.`;
  return { changes: 'writer', text };
}

function tellOwner(of: Case): Step | undefined {
  const { subject, annotation: key } = of;
  const owner = mainOwnerOf(subject);
  if (!owner) return undefined;
  const { does, ...remedy } = owner.remedy(of);
  // A declared stamp would never change again, so a command that declares it would only look like a fix.
  if (isStamp(subject, key) && does === 'declares') {
    const text = `${leading(owner.name)} cannot be told to keep a key whose value changes. To restart the pods, change a pod annotation in ${declaringPlace(subject)}.`;
    return { changes: 'owner', text };
  }
  return does === 'nothing' ? undefined : { changes: 'owner', ...remedy };
}

function askGuard({ subject, annotation: key }: Case, effect: Effect): Step | undefined {
  if (key.label || !subject.namespace || subject.type.kind === 'Secret' || isStamp(subject, key))
    return undefined;
  const kind = qualifiedKind(subject.type);
  const entry = `  - keys: [${JSON.stringify(key.key)}]\n    objects: { kinds: [${kind}] }`;
  if (effect === 'lost' || isNeeded(subject, key)) {
    // Against an owner that answers with a recreation or a restart, a key that is held would never stop them.
    if (key.location === 'template' || effect !== 'lost') return undefined;
    return {
      changes: 'guard',
      text: `Let the guard keep the key, with a "preserve" entry. It needs ${kind} under "kinds", and without the webhook the key is missing until the guard restores it.`,
      snippet: `preserve:\n${entry}\n    action: restore`,
    };
  }
  // A webhook that runs after the guard's puts its key back on every write.
  if (
    key.known?.class !== 'informational' ||
    (key.writers.length === 0 && !writerOfKey(subject, key.key)?.managers.sources.length)
  )
    return undefined;
  return {
    changes: 'guard',
    text: `Let the guard's webhook keep the key out, with a rule that names it. Removal without the webhook ${key.location === 'template' ? 'never touches a pod template' : 'is a race with the owner'}.`,
    snippet: `rules:\n${entry}\n    action: remove`,
  };
}
