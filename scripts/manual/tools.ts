/** The manual's tables of owners and writers, from the data that the product itself uses. */
import { groupBy, partition, sortBy } from 'es-toolkit';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { leading } from '../../src/diagnosis/wording.ts';
import type { Reactions, Tool } from '../../src/tools/format.ts';
import { SIGNS, type Reaction } from '../../src/tools/reactions.ts';
import { table } from './markdown.ts';

const TOOLS = sortBy(BUILT_IN_TOOLS.entries, [({ name }) => name.toLowerCase().replace(/^(the|an?) /, '')]);

const harms = (reaction?: Reaction): boolean => reaction === 'recreates' || reaction === 'restarts';

function word(reaction: Reaction): string {
  return harms(reaction) ? `**${reaction}**` : reaction;
}

function cell(annotation?: Reaction, label?: Reaction): string {
  const labels = label && label !== annotation ? [`label: ${word(label)}`] : [];
  return [...(annotation ? [word(annotation)] : []), ...labels].join(', ');
}

function cells(reactions: Reactions): string[] {
  return [
    cell(reactions.annotations, reactions.labels),
    cell(reactions['template.annotations'], reactions['template.labels']),
  ];
}

function names(tools: readonly Tool[]): string {
  return leading(tools.map(({ name, runWith }) => (runWith ? `${name} ${runWith}` : name)).join(', '));
}

const onWorkloads = ({ reactions }: Tool): Reactions | undefined =>
  reactions?.workloads ?? reactions?.default;

/** The table is about workloads. These are the other cases in which pods or data are at stake. */
function harmedKinds({ name, reactions = {} }: Tool): string[][] {
  return Object.entries(reactions)
    .filter(([kind]) => kind !== 'workloads' && kind !== 'default')
    .filter(([, { annotations, labels }]) => harms(annotations) || harms(labels))
    .map(([kind, { annotations, labels }]) => [leading(name), kind, cell(annotations, labels)]);
}

/** Owners that react alike share a row. */
export function owners(): string {
  const known = TOOLS.filter(({ reactions }) => reactions);
  const [usual, others] = partition(known, (owner) => onWorkloads(owner) !== undefined);
  const alike = Object.values(groupBy(usual, (owner) => cells(onWorkloads(owner) ?? {}).join('|')));
  const rows = alike.map((group) => [...cells(onWorkloads(group[0]) ?? {}), names(group)]);
  const header = ['Key on the workload', 'Key in the pod template', 'Owners'];
  return [
    table(header, rows.toSorted()),
    `The guard also knows some kinds of these owners: ${names(others)}. In the following cases, the harm depends on the kind:`,
    table(['Owner', 'Kind', 'Key on the object'], known.flatMap(harmedKinds)),
  ].join('\n\n');
}

export function signs(): string {
  return table(
    ['The operator', 'Key on the object', 'Key in the pod template'],
    Object.values(SIGNS).map(({ sign, metadata, template }) => [sign, word(metadata), word(template)]),
  );
}

export function writers(): string {
  const [stoppable, others] = partition(
    TOOLS.filter(({ writes }) => writes),
    ({ optOut, writes = [] }) => writes.some((write) => write.optOut ?? optOut),
  );
  return `${names(stoppable)}.\n\nNo safe way is known to stop these: ${names(others)}.`;
}
