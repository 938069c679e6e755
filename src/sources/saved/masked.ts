/** Keeps a recording's hashes, and a bundle's redacted values, from being taken for values. */
import { keysOf, readDetailedSubject } from '../../diagnosis/detail.ts';
import { kindOf } from '../../objects/kinds.ts';
import { areComparable, isMasked } from '../../objects/masks.ts';
import { groupOf, textAt } from '../../objects/objects.ts';
import type { Selector } from '../../objects/selector.ts';
import {
  findAnnotation,
  LAST_APPLIED,
  parseManifest,
  type Key,
  type Subject,
} from '../../objects/subject.ts';
import type { Judgement } from '../../policy/judge.ts';
import type { Applications, Scope } from '../../policy/membership.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Tools } from '../../tools/tools.ts';
import type { SavedObject } from './schema.ts';

/** Moves each mask out of `value`, so that nothing prints it or writes it to the cluster. */
export function readSavedSubject(object: SavedObject, tools: Tools): Subject {
  const subject = readDetailedSubject(kindOf(groupOf(object.apiVersion), object.kind), object, tools);
  const manifest = object.metadata.annotations?.[LAST_APPLIED];
  const values = [manifest, ...keysOf(subject).map(({ value }) => value), ...Object.values(subject.labels)];
  if (!values.some(isMasked)) return subject;

  const manifestMasked = isMasked(manifest) && parseManifest(manifest) === undefined;
  // Whoever wrote the manifest holds only the keys that it declares.
  const appliers = (manifestMasked && findAnnotation(subject, LAST_APPLIED)?.writers) || [];
  const convert = (key: Key): Key => {
    const applied = key.key !== LAST_APPLIED && key.writers.some((writer) => appliers.includes(writer));
    const known = applied ? { ...key, declared: true } : key;
    return isMasked(key.value) ? { ...known, value: undefined, mask: key.value } : known;
  };
  const detail = subject.detail && {
    ...subject.detail,
    labels: subject.detail.labels.map(convert),
    overwritten: subject.detail.overwritten.map(convert),
    masked: { manifest: manifestMasked },
  };
  return { ...subject, annotations: subject.annotations.map(convert), detail };
}

/** Why the running guard, which sees the values, may come to another verdict. */
export function doubtAbout(
  subject: Subject,
  { annotation, decision }: Judgement,
  policy: Policy,
  applications: Applications,
): string | undefined {
  const masked = subject.detail?.masked;
  if (!masked || decision.verdict === 'protected' || decision.verdict === 'declared') return undefined;
  if (masked.manifest && (decision.verdict === 'polluted' || decision.action === 'remove'))
    return 'the last-applied manifest, which may declare the key, is hidden in the input';
  const label = selectorsFor(annotation.key, policy, applications)
    .flat()
    .find(({ key, values = [] }) => {
      const value = textAt(subject.labels, [key]);
      return value !== undefined && values.some((each) => !areComparable(each, value));
    });
  return label && `a selector reads the label "${label.key}", whose value is hidden in the input`;
}

function selectorsFor(key: string, policy: Policy, applications: Applications): Selector[] {
  const ofScope = (scope: Scope | undefined): (Selector | undefined)[] => {
    if (scope !== 'applications') return [scope?.selector];
    return applications === 'unknown' ? [] : applications.map(({ selector }) => selector);
  };
  const entries = [...policy.allow, ...policy.preserve, ...policy.rules];
  return [
    ...entries.filter(({ keys }) => keys?.matches(key) ?? true).map(({ objects }) => objects?.selector),
    ...policy.rules.filter(({ keys }) => keys.matches(key)).flatMap(({ outside }) => ofScope(outside)),
    ...ofScope(policy.unlisted.outside),
  ].filter((selector) => selector !== undefined);
}
