/** The reference of commands and flags, from the definitions that `--help` prints. */
import type { Command, Option } from 'commander';
import { groupBy, partition, sortBy } from 'es-toolkit';
import { COMMANDS as LOADERS } from '../../src/commands/list.ts';
import { code, list, sentence } from './markdown.ts';

const COMMANDS: Command[] = await Promise.all(
  sortBy(LOADERS, ['name']).map(async ({ load }) => (await load()).command()),
);

/** Most commands take these, so the page names them once and not under each. */
const CLUSTER_FLAGS = ['--namespace', '--kubeconfig', '--context', '--as', '--as-group', '--request-timeout'];
const WITHOUT_CLUSTER = ['completion', 'version'];

function described({ flags, description, argChoices, defaultValue }: Option): string {
  const choices = argChoices?.map((each) => `\`${each}\`${each === defaultValue ? ' (default)' : ''}`);
  return `\`${flags}\`: ${sentence(description)}${choices ? ` One of ${choices.join(', ')}.` : ''}`;
}

const isCommon = ({ long = '' }: Option): boolean => CLUSTER_FLAGS.includes(long);

/** For each flag with one meaning, the commands that take it. */
const TAKERS = Object.entries(
  groupBy(
    COMMANDS.flatMap((command) =>
      command.options.filter(({ hidden }) => !hidden).map((option) => ({ name: command.name(), option })),
    ),
    ({ option }) => described(option),
  ),
);
const SHARED = new Map(TAKERS.filter(([, takers]) => takers.length > 1));

function section(command: Command): string {
  const missing = CLUSTER_FLAGS.filter((flag) => !command.options.some(({ long }) => long === flag));
  if (missing.length > 0 && !WITHOUT_CLUSTER.includes(command.name()))
    throw new Error(`docs/reference/commands.md says that ${command.name()} takes ${missing}.`);

  const own = command.options.filter((option) => !option.hidden && !SHARED.has(described(option)));
  const usage = command.usage().replace('[options]', '').trim();
  const purpose = `${sentence(command.description())}${usage && ` Takes \`${usage}\`.`}`;
  return `### ${command.name()}\n\n${purpose}\n\n${list(own.map(described))}`;
}

export function sharedFlags(): string {
  const [common, others] = partition([...SHARED], ([, [{ option }]]) => isCommon(option));
  return list([
    ...common.map(([text]) => text),
    ...sortBy(others, [([, [{ option }]]) => option.long]).map(
      ([text, takers]) => `${text} For ${code(takers.map(({ name }) => name))}.`,
    ),
  ]);
}

export const commands = (): string => COMMANDS.map(section).join('\n\n');
