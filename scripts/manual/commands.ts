/** The reference of commands and flags, from the definitions that `--help` prints. */
import type { Command, Option } from 'commander';
import { countBy, sortBy, uniqBy } from 'es-toolkit';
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

const OPTIONS = COMMANDS.flatMap(({ options }) => options);
const USES = countBy(OPTIONS, described);

/** For each long name, its most common meaning, if several commands have that one. */
const SHARED = uniqBy(
  OPTIONS.filter((option) => USES[described(option)] > 1).toSorted(
    (one, other) => USES[described(other)] - USES[described(one)],
  ),
  ({ long }) => long,
).map(described);

function section(command: Command): string {
  const missing = CLUSTER_FLAGS.filter((flag) => !command.options.some(({ long }) => long === flag));
  if (missing.length > 0 && !WITHOUT_CLUSTER.includes(command.name()))
    throw new Error(`docs/reference/commands.md says that ${command.name()} takes ${missing}.`);

  const options = command.options.filter(({ long = '', hidden }) => !hidden && !CLUSTER_FLAGS.includes(long));
  const shared = options.filter((option) => SHARED.includes(described(option)));
  const own = options.filter((option) => !shared.includes(option));
  const usage = command.usage().replace('[options]', '').trim();
  const facts = [
    sentence(command.description()),
    usage && `Takes \`${usage}\`.`,
    shared.length > 0 && `Shared flags: ${code(shared.map(({ short, long = '' }) => short ?? long))}.`,
  ];
  return `### ${command.name()}\n\n${facts.filter(Boolean).join(' ')}\n\n${list(own.map(described))}`;
}

export const sharedFlags = (): string => list(SHARED);

export const commands = (): string => COMMANDS.map(section).join('\n\n');
