import { isTolerant, REACTIONS } from '../owners/owner.ts';
import { ownerOf } from '../owners/registry.ts';
import { judge } from '../policy/judge.ts';
import type { Policy } from '../policy/policy.ts';
import type { Annotation, Subject } from '../policy/subject.ts';
import { printable } from '../text/escape.ts';
import { count, shortList, unique } from '../text/phrases.ts';
import type { Source } from './source.ts';

/** With no rules, every stranger's key shows as foreign, unattributed or load-bearing. */
export const BLANK_POLICY: Policy = { allow: [], preserve: [], rules: [], unlisted: { action: 'report' } };

interface Sighting {
  readonly subject: Subject;
  readonly annotation: Annotation;
}

type Sort = 'needed' | 'by-hand' | 'pollution' | 'suspect' | 'unknown';

const LEGAL_KEY = /^([A-Za-z0-9][A-Za-z0-9.-]{0,252}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const MOST_ENTRIES = 50;
const MOST_KEYS = 50;

function sortOf({ subject, annotation }: Sighting): Sort {
  if (annotation.known?.class === 'load-bearing') return 'needed';
  if (annotation.writers.some((writer) => writer.startsWith('kubectl'))) return 'by-hand';
  if (annotation.known) return 'pollution';
  const owner = ownerOf(subject);
  const upsets = owner && !isTolerant(owner.reaction(subject, annotation));
  return upsets && annotation.writers.length > 0 ? 'suspect' : 'unknown';
}

/** A commented configuration in audit mode, from what is on the objects now. */
export function starterConfig(source: Source, kinds: readonly string[]): string {
  const groups = new Map<string, { sort: Sort; by: string; sightings: Sighting[] }>();
  for (const subject of source.subjects) {
    for (const { annotation, decision } of judge(subject, {
      policy: BLANK_POLICY,
      applications: [],
      now: 0,
    })) {
      if (
        !['foreign', 'unattributed', 'load-bearing'].includes(decision.verdict) ||
        !LEGAL_KEY.test(annotation.key)
      )
        continue;
      const sort = sortOf({ subject, annotation });
      const by = annotation.known?.tool ?? annotation.writers[0] ?? 'an unrecorded writer';
      const group = groups.get(`${sort} ${by}`) ?? { sort, by, sightings: [] };
      group.sightings.push({ subject, annotation });
      groups.set(`${sort} ${by}`, group);
    }
  }
  const ofSort = (...sorts: Sort[]): Group[] =>
    [...groups.values()].filter(({ sort }) => sorts.includes(sort)).slice(0, MOST_ENTRIES);

  const names = new Set<string>();
  const allow = ofSort('needed', 'by-hand').flatMap(allowEntry);
  const rules = ofSort('pollution', 'suspect').flatMap((group) => ruleEntry(group, names));
  const unknown = ofSort('unknown').map((group) => comment(`  ${shortList(keysOf(group))}: ${seen(group)}`));
  return [
    comment(`Written by "annotation-guard init" from ${count(source.subjects.length, 'object')}.`),
    comment(`Owners: ${describeOwners(source.subjects)}.`),
    'version: 1',
    '',
    comment(
      'Audit mode changes nothing. When "annotation-guard scan -c THIS-FILE" shows only what should go, write "enforce".',
    ),
    'mode: audit',
    `kinds: ${JSON.stringify(kinds)}`,
    '',
    comment('Keys that are never touched.'),
    ...(allow.length > 0 ? ['allow:', ...allow] : ['allow: []']),
    '',
    comment('Keys to act on.'),
    ...(rules.length > 0
      ? ['rules:', ...rules]
      : [comment('Nothing here looks like pollution.'), 'rules: []']),
    '',
    comment(
      `Every other foreign key is only reported.${unknown.length > 0 ? ' Nothing is known about these:' : ''}`,
    ),
    ...unknown,
    'unlisted:',
    '  action: report',
    '',
  ].join('\n');
}

interface Group {
  readonly sort: Sort;
  readonly by: string;
  readonly sightings: readonly Sighting[];
}

function comment(text: string, indent = ''): string {
  return `${indent}# ${printable(text)}`;
}

function keysOf({ sightings }: Group): string[] {
  return unique(sightings.map(({ annotation }) => annotation.key))
    .sort()
    .slice(0, MOST_KEYS);
}

function keyLines(group: Group): string[] {
  return keysOf(group).map((key) => `      - ${JSON.stringify(key)}`);
}

function seen({ by, sightings }: Group): string {
  return `from ${by}, on ${count(unique(sightings.map(({ subject }) => subject)).length, 'object')}`;
}

function allowEntry(group: Group): string[] {
  const known = group.sightings[0]?.annotation.known;
  const why = group.sort === 'needed' ? `Without them, ${known?.removal}.` : 'A person probably set them.';
  return [comment(`Keys ${seen(group)}. ${why}`, '  '), '  - keys:', ...keyLines(group)];
}

function ruleEntry(group: Group, taken: Set<string>): string[] {
  const stem = group.by
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 40);
  const name = taken.has(stem) ? `${stem}-${taken.size}` : stem;
  taken.add(name);
  const reactions = group.sightings.flatMap(({ subject, annotation }) => {
    const owner = ownerOf(subject);
    return owner ? `For such a key, ${owner.name} ${REACTIONS[owner.reaction(subject, annotation)]}.` : [];
  });
  const known = group.sightings[0]?.annotation.known;
  const advice = known
    ? `They only inform. After a removal, ${known.removal}.`
    : 'The tool is unknown: find out what they are for before you write "remove".';
  return [
    ...[`Keys ${seen(group)}. ${advice}`, ...unique(reactions)].map((line) => comment(line, '  ')),
    `  - name: ${JSON.stringify(name)}`,
    '    keys:',
    ...keyLines(group),
    ...(group.by === 'kAppNav' ? ['    outside: applications'] : []),
    `    action: ${known ? 'remove' : 'report'}`,
  ];
}

function describeOwners(subjects: readonly Subject[]): string {
  const names = subjects.flatMap((subject) => ownerOf(subject)?.name ?? subject.owners.slice(0, 1));
  return shortList(unique(names), 10) || 'none is known';
}
