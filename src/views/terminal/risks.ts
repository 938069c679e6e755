import { uniq } from 'es-toolkit';
import { riskKeyLabel } from '../wording.ts';
import type { Effect, Risk } from '../../diagnosis/risk.ts';
import { joinLists } from '../../diagnosis/snippets.ts';
import { count, shortList } from '../../text/phrases.ts';
import { hanging, type Style, type Terminal } from './output.ts';
import { remedyLines } from './remedy.ts';

const STYLES: Record<Effect, Style> = {
  recreate: 'red',
  restart: 'red',
  lost: 'red',
  fight: 'yellow',
  conflict: 'yellow',
  drift: 'yellow',
};

const BASES: Record<Risk['basis'], string> = {
  observed: 'it has happened',
  known: 'known behaviour',
  inferred: 'inferred from general signs',
};

const MOST_KEYS = 10;
const MOST_OBJECTS = 3;

/** Risks that read the same: one writer, one owner and one consequence, on any number of keys and objects. */
export function groupRisks(risks: readonly Risk[]): Risk[][] {
  const groups = new Map<string, Risk[]>();
  for (const risk of risks) {
    const id = JSON.stringify([risk.effect, risk.basis, risk.field, risk.owner, risk.reason]);
    const group = groups.get(id) ?? [];
    group.push(risk);
    groups.set(id, group);
  }
  return [...groups.values()];
}

interface Display {
  /** Says which objects. Without it there is only one, and the commands are printed too. */
  readonly objects?: 'named' | 'with-namespace';
}

export function riskBlock(group: readonly Risk[], { objects }: Display, terminal: Terminal): string[] {
  const [first] = group;
  if (!first) return [];
  const keys = riskKeyLabel({
    field: first.field,
    key: shortList(uniq(group.map(({ key }) => key)), MOST_KEYS),
  });
  const [top = '', ...rest] = hanging(' '.repeat(10), keys, terminal, 'bold');
  return [
    terminal.paint(STYLES[first.effect], first.effect.padEnd(10)) + top.slice(10),
    ...rest,
    ...(objects ? hanging('  on      ', whereOf(group, objects === 'with-namespace'), terminal) : []),
    ...hanging('  why     ', first.reason, terminal),
    ...hanging('  basis   ', BASES[first.basis], terminal),
    ...steps(objects ? [first] : group.slice(0, MOST_KEYS), objects === undefined, terminal),
  ];
}

function whereOf(group: readonly Risk[], withNamespace: boolean): string {
  const objects = uniq(
    group.map(
      ({ kind, name, namespace }) => `${kind}/${name}${withNamespace && namespace ? ` in ${namespace}` : ''}`,
    ),
  );
  const namespaces = uniq(group.map(({ namespace }) => namespace)).length;
  const total =
    objects.length > MOST_OBJECTS && namespaces > 1
      ? `${count(objects.length, 'object')} in ${namespaces} namespaces: `
      : '';
  return total + shortList(objects, MOST_OBJECTS);
}

/** Each step once, with the commands of all the keys under it. */
function steps(risks: readonly Risk[], withCommands: boolean, terminal: Terminal): string[] {
  const all = risks.flatMap(({ remedy }) => remedy);
  return uniq(all.map(({ text }) => text)).flatMap((text, index) => {
    const alike = withCommands ? all.filter((step) => step.text === text) : [];
    const commands = uniq(alike.flatMap((step) => step.commands ?? [])).join('\n') || undefined;
    const snippet = joinLists(uniq(alike.flatMap((step) => step.snippet ?? []))).join('\n') || undefined;
    const lines = remedyLines(
      index === 0 ? '  fix     ' : '  or      ',
      { text, commands, snippet },
      terminal,
    );
    return commands || snippet ? [...lines, ''] : lines;
  });
}
