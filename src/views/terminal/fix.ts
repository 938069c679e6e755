/** What `fix` shows before it writes, and the manifests for Git. */
import { isEqual, toMerged, uniq } from 'es-toolkit';
import { dump } from 'js-yaml';
import type { Assessment, Fix } from '../../diagnosis/assessment.ts';
import type { KubeObject } from '../../objects/objects.ts';
import type { Subject } from '../../objects/subject.ts';
import { shortList } from '../../text/phrases.ts';
import { differs, patchOf, type EditedField } from '../../tools/change.ts';
import { fixText, groups, HOW_TO_FIND_OUT, keyLabel, objectInNamespace, sharedFixes } from '../model.ts';
import { hanging, type Terminal } from './output.ts';
import { fixLines } from './risks.ts';

/** The fixes that change one resource. */
export interface FixStep {
  readonly label: string;
  readonly fixes: readonly Fix[];
  readonly resource: KubeObject;
  readonly fields: readonly EditedField[];
  readonly isInPlace: boolean;
  /** The name of the deployer that manages the resource. */
  readonly deployer?: string;
}

export interface FixPlan<Step extends FixStep = FixStep> {
  readonly subject: Subject;
  readonly steps: readonly Step[];
  /** The keys that have no fix which it may apply. */
  readonly unfixed: readonly Assessment[];
  readonly notes: Iterable<string>;
}

const MOST_KEYS = 10;

function lead(word: string): string {
  return `  ${word.padEnd(9)}`;
}

function keyList(keys: readonly Assessment['key'][]): string {
  return shortList(uniq(keys.map((key) => keyLabel(key))), MOST_KEYS);
}

export function planLines({ subject, steps, unfixed }: FixPlan, terminal: Terminal): string[] {
  if (steps.length + unfixed.length === 0)
    return hanging(
      '',
      `${objectInNamespace(subject)} has no key that needs a fix now. For one that is not on it at the moment, add --key.`,
      terminal,
    );
  return steps.flatMap(({ label, fixes, fields, isInPlace, deployer }) => {
    const field = (word: string, texts: readonly (string | undefined)[]): string[] =>
      uniq(texts).flatMap((text) => (text ? hanging(lead(word), text, terminal) : []));
    const changes = fixes.flatMap(({ change }) => change ?? []);
    const afterwards = field(
      'then',
      changes.map((each) => each.afterwards),
    );
    const keys = field('keys', [keyList(fixes.flatMap((fix) => fix.keys))]);
    if (isInPlace)
      return [
        ...hanging('', `The fix is in place in ${label}.`, terminal, 'bold'),
        ...keys,
        ...afterwards,
        '',
      ];
    return [
      ...hanging('', `A change of ${label}, for ${objectInNamespace(subject)}`, terminal, 'bold'),
      ...keys,
      ...field('fix', fixes.map(fixText)),
      '',
      ...fields.filter(differs).flatMap((each) => diffLines(each, terminal)),
      '',
      ...field(
        'also',
        changes.map(({ reach }) => reach && `It also applies to ${reach}.`),
      ),
      ...field('pods', [changes.some(({ restarts }) => restarts) ? 'Pods may restart.' : 'No pod restarts.']),
      ...field('managed', [
        deployer && `${deployer} manages this resource, so the change belongs in its source.`,
      ]),
      ...afterwards,
      '',
    ];
  });
}

/** Values are never cut short: a person is about to agree to them. */
function diffLines({ path, before, after }: EditedField, { paint }: Terminal): string[] {
  const items = (value: unknown): unknown[] =>
    Array.isArray(value) ? value : value === undefined ? [] : [value];
  const isAmong = (item: unknown, value: unknown): boolean =>
    items(value).some((each) => isEqual(each, item));
  const line = (mark: string, item: unknown): string => `  ${mark}   ${JSON.stringify(item)}`;
  return [
    paint(undefined, `    ${path.join('.')}:`),
    ...items(before).map((item) =>
      isAmong(item, after) ? paint(undefined, line(' ', item)) : paint('red', line('-', item)),
    ),
    ...items(after).flatMap((item) => (isAmong(item, before) ? [] : paint('green', line('+', item)))),
  ];
}

export function unfixedLines({ unfixed }: FixPlan, terminal: Terminal): string[] {
  const printed = new Set<Fix>();
  return groups(unfixed, ({ fixes }) => fixes().map(fixText)).flatMap((same) => {
    // This command is the one that they would print.
    const fixes = sharedFixes(same).map((fix) => (fix.needs ? { ...fix, command: undefined } : fix));
    const lacksValue = fixes.some(({ needsValue }) => needsValue);
    return [
      ...hanging(
        '',
        `No change that this command may make fixes ${keyList(same.map(({ key }) => key))}`,
        terminal,
        'bold',
      ),
      ...(fixes.length > 0
        ? fixLines(fixes, lead, terminal, printed)
        : hanging(lead('why'), `It is unknown whether the owner minds. ${HOW_TO_FIND_OUT}`, terminal)),
      ...(lacksValue
        ? hanging(lead('value'), 'If one value suits all, give it with --key and --value.', terminal)
        : []),
      '',
    ];
  });
}

/** Partial manifests, which Kustomize takes as patches. Each list is whole, since a patch replaces it. */
export function manifestsOf(steps: readonly FixStep[]): string {
  const manifests = steps.map(({ resource: { apiVersion = 'v1', kind, metadata }, fields }) => {
    const { name, namespace } = metadata;
    return toMerged({ apiVersion, kind, metadata: { name, namespace } }, patchOf(fields));
  });
  return manifests
    .map((manifest) => dump(manifest, { lineWidth: -1, noRefs: true, skipInvalid: true }))
    .join('---\n');
}
