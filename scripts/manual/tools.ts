/** The manual's tables of owners and writers, from the data that the product itself uses. */
import { sortBy, uniq } from 'es-toolkit';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { leading } from '../../src/diagnosis/wording.ts';
import type { Reactions, Tool } from '../../src/tools/format.ts';
import { SIGNS, type Reaction } from '../../src/tools/reactions.ts';
import { code, list, plain, table } from './markdown.ts';

const TOOLS = sortBy(BUILT_IN_TOOLS.entries, [({ name }) => name.toLowerCase().replace(/^(the|an?) /, '')]);
const OWNERS = sortBy(
  TOOLS.filter(({ reactions }) => reactions),
  [({ role }) => role === 'deployer'],
);
const WRITERS = TOOLS.flatMap(({ name, optOut, writes = [] }) =>
  writes.map((write) => ({ tool: name, optOut, ...write })),
);

function word(reaction: Reaction): string {
  return reaction === 'recreates' || reaction === 'restarts' ? `**${reaction}**` : reaction;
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

function otherKinds({ role, reactions: { workloads, ...kinds } = {} }: Tool): string[] {
  const rows = Object.entries(kinds).filter(
    ([kind]) => kind !== 'default' || workloads || role !== 'deployer',
  );
  return rows.map(([kind, reactions]) => {
    const [own, template] = cells(reactions);
    if (kind === 'default') return `Other kinds: ${own}.`;
    return `${kind}: ${[own, template && `in its pod template: ${template}`].filter(Boolean).join('; ')}.`;
  });
}

export function owners(): string {
  return table(
    [
      'Owner',
      'Checked',
      'Key on the workload',
      'Key in the pod template',
      'Versions, exceptions and other kinds',
    ],
    OWNERS.map((owner) => [
      leading(owner.name),
      owner.runWith ? `run: ${owner.runWith}` : 'read',
      ...cells(owner.reactions?.workloads ?? owner.reactions?.default ?? {}),
      [owner.note ?? '', ...otherKinds(owner)].join(' '),
    ]),
  );
}

export function signs(): string {
  return table(
    ['The operator', 'Key on the object', 'Key in the pod template'],
    Object.values(SIGNS).map(({ sign, metadata, template }) => [sign, word(metadata), word(template)]),
  );
}

export function writers(): string {
  const named = ({ tool, keys = [], companions = [], injects = [] }: (typeof WRITERS)[number]): string => {
    const written = code([...keys, ...companions, ...injects]);
    return `**${leading(tool)}**${written && ` (${written})`}`;
  };
  const stoppable = WRITERS.flatMap((writer) =>
    writer.optOut ? `${named(writer)}. It comes back ${writer.returns}. ${plain(writer.optOut)}` : [],
  );
  const others = uniq(WRITERS.filter(({ optOut }) => !optOut).map(named));
  return `${list(stoppable)}\n\nNo safe way is known to stop these: ${others.join(', ')}.`;
}
