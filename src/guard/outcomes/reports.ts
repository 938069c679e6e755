/** Puts what happened to an object into words. Nothing here reads an annotation's value into a report. */
import { compact, uniq } from 'es-toolkit';
import type { Report, ReportType } from './outcome.ts';
import { ownerOf } from '../../tools/owners.ts';
import { toolOf } from '../../tools/writers.ts';
import type { Loss, MetadataKey } from '../../policy/preserve.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import type { Annotation, Subject } from '../../objects/subject.ts';
import { assess, offered } from '../../diagnosis/assess.ts';
import { withRisks, type Assessment, type Fix } from '../../diagnosis/assessment.ts';
import { adviceFor } from '../../diagnosis/fixes/advice.ts';
import { guardCommand } from '../../diagnosis/fixes/sharing.ts';
import type { Evidence } from '../../diagnosis/check.ts';
import { configFlags, shellCommand } from '../../text/commands.ts';
import { shortList, truncate } from '../../text/phrases.ts';

// An alert's next step is cut at 2,000 characters, and another command comes last.
const MOST_REMEDY = 1200;
const MOST_COMMAND = 500;

export const GUARD_SELECTOR = `app.kubernetes.io/name=${GUARD_NAME}`;

export function logCommand(home: string): string {
  return shellCommand('kubectl', 'logs', '-n', home, '-l', GUARD_SELECTOR, '--tail=200');
}

/** Deletes the stray ConfigMap for which a shared guard has left a namespace. */
export function handBackCommand(namespace: string): string {
  return shellCommand('kubectl', 'delete', 'configmap', '-n', namespace, GUARD_NAME);
}

/** The Role or ClusterRole with a guard's rights in each of its many namespaces. Several guards may have one each. */
export function namespaceRoleName(home: string): string {
  return `${GUARD_NAME}-from-${home}`;
}

/** Lets the guard in `home`, which selects namespaces by label, work in this one. */
export function bindCommand(home: string, namespace: string): string {
  const name = namespaceRoleName(home);
  const binding = [name, `--clusterrole=${name}`, `--serviceaccount=${home}:${GUARD_NAME}`];
  return shellCommand('kubectl', 'create', 'rolebinding', ...binding, '-n', namespace);
}

export function writersOf(annotations: readonly Annotation[]): string[] {
  // A sweep asks twice for each object, and this takes a fraction of the time of `flatMap`.
  const all = new Set<string>();
  for (const { writers } of annotations) for (const writer of writers) all.add(writer);
  return [...all];
}

export function describeWriters(subject: Subject, annotations: readonly Annotation[]): string {
  const managers = shortList(writersOf(annotations).map((writer) => `"${writer}"`));
  const tools = shortList(compact(uniq(annotations.map((each) => toolOf(subject, each)?.name))));
  if (!managers) return tools ? `an unknown writer (probably ${tools})` : 'an unknown writer';
  return tools ? `${managers} (${tools})` : managers;
}

export function describeKeys(keys: readonly MetadataKey[]): string {
  return shortList(
    keys.map(({ key, location, label, finalizer }) => {
      const sort = location === 'template' ? 'pod template' : label ? 'label' : finalizer && 'finalizer';
      return sort ? `${key} (${sort})` : key;
    }),
  );
}

export function reportOn<Type extends ReportType>(
  type: Type,
  subject: Subject,
  annotations: readonly Annotation[],
  words: Pick<Report, 'summary' | 'next' | 'see' | 'user' | 'effect' | 'severity'>,
): Report<Type> {
  return {
    type,
    object: { type: subject.type, name: subject.name, uid: subject.uid },
    keys: annotations.map(({ key }) => key),
    writers: writersOf(annotations),
    owner: ownerOf(subject)?.id ?? subject.owners[0],
    ...words,
  };
}

/** The assessment that `scan` gives to the worst of these keys, as far as an object's metadata shows it. */
export function assessWorst(
  subject: Subject,
  keys: readonly Annotation[],
  evidence: Evidence,
): Assessment | undefined {
  const assessments = assess(subject, evidence, { keys });
  return withRisks(assessments)[0] ?? assessments[0];
}

/** On one line. The texts are cut short before the command is. */
export function describeFixes(subject: Subject, fixes: readonly Fix[] = []): string {
  const texts = truncate(fixes.map(({ text }) => text).join(' Or: '), MOST_REMEDY - MOST_COMMAND / 2);
  const { command, change } = fixes.find((fix) => fix.command) ?? {};
  if (!command) return texts;
  const fitting = command.length <= MOST_COMMAND ? command : guardCommand(subject, 'fix', ...configFlags());
  return `${texts} ${change ? 'To make that change' : 'Run'}: ${fitting}`;
}

export function lossFix(subject: Subject, key: MetadataKey, targets: Evidence['targets']): string {
  if (key.finalizer)
    return `Have the finalizer's controller add it again. With the webhook, the alert "deletion-attempted" names the user who takes it off.`;
  const context = { subject, targets, preserved: () => true };
  return describeFixes(subject, offered(context, key, adviceFor(context, key, 'lost')));
}

/** Deleting a key leaves no entry in managedFields, so only admission can name who did it. */
export function guessRemover(subject: Subject): string {
  const guess = ownerOf(subject)?.name ?? (subject.owners[0] && `"${subject.owners[0]}"`);
  return `Who removed it is unknown${guess ? `; it may be the object's owner, ${guess}` : ''}.`;
}

export function describeLoss(subject: Subject, loss: Loss): string {
  return `${guessRemover(subject)}${describeWiped(loss)}`;
}

export function describeWiped({ labels, finalizers }: Loss): string {
  const wiped = [
    labels.length > 0 && `the labels ${shortList(labels)}`,
    finalizers.length > 0 && `the finalizers ${shortList(finalizers)}`,
  ].filter(Boolean);
  return wiped.length > 0 ? ` Also deleted, and not restored: ${wiped.join('; ')}.` : '';
}

/** A policy's or a validation's own words can quote a value, and this text goes into alerts. */
export function withoutQuotes(message: string): string {
  return message.replace(
    /(denied (?:the )?request|is invalid(?!: \[\]: Too long)|is forbidden(?!: exceeded quota))\b.*/s,
    "$1. The guard's log has the reason.",
  );
}
