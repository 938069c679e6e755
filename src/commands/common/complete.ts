/**
 * Completes the last word of a command line, in the form that kubectl takes from a plugin: a line for each candidate,
 * with a description after a tab, and then ":0" if the shell should offer files, or ":4" if not.
 */
import type { Command, Option } from 'commander';
import { attempt } from 'es-toolkit';
import { connect, type Connection } from '../../kube/client.ts';
import { discoverOrFail } from '../../kube/discovery.ts';
import { contextNames, type ClusterOptions } from '../../kube/kubeconfig.ts';
import { NAMESPACES } from '../../kube/namespaces.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Resource } from '../../kube/resource.ts';
import { BUILT_IN_KINDS } from '../../objects/kinds.ts';
import { shellWord } from '../../text/escape.ts';
import { SECOND } from '../../time.ts';
import { takesObject } from './options.ts';

/** A word, and perhaps a tab and its description. */
type Candidates = readonly string[] | 'files';
type Typed = ClusterOptions & { readonly filename?: unknown };

// The shell is frozen meanwhile.
const PATIENCE = 2 * SECOND;
const KINDS = BUILT_IN_KINDS.map(({ kind }) => kind.toLowerCase()).filter((kind) => kind !== 'secret');

export async function complete(program: Command, words: readonly string[]): Promise<string> {
  const last = words.at(-1) ?? '';
  const [, flag, start = last] = /^(--[^=]+)=(.*)/.exec(last) ?? [];
  const before = [...words.slice(0, -1), ...(flag ? [flag] : [])];
  // Without a cluster or a right there is nothing to offer, and the command itself will say why.
  const candidates = await candidatesAfter(program, before, start).catch(() => []);
  if (candidates === 'files') return ':0\n';
  const offered = candidates.filter((line) => {
    // Some shells expand what they are offered, and a name in a cluster or a kubeconfig can hold anything.
    const [word = ''] = line.split('\t');
    return word.startsWith(start) && shellWord(word) === word && !line.includes('\n');
  });
  return `${[...offered, ':4'].join('\n')}\n`;
}

async function candidatesAfter(program: Command, before: string[], start: string): Promise<Candidates> {
  const [name, ...rest] = before;
  if (name === undefined || (name === 'help' && rest.length === 0))
    return program.commands.map((each) => `${each.name()}\t${each.description()}`);
  const command = program.commands.find((each) => each.name() === name);
  if (!command) return [];

  const previous = rest.at(-1) ?? '';
  const option = command.options.find(
    ({ short, long, required }) => required && [short, long].includes(previous),
  );
  command.configureOutput({ outputError: () => undefined });
  const [, parsed] = attempt(() => command.parseOptions(option ? rest.slice(0, -1) : rest));
  const typed = command.opts<Typed>();
  if (option) return valuesOf(option, typed, start);
  if (start.startsWith('-'))
    return command
      .createHelp()
      .visibleOptions(command)
      .map(({ long, description }) => `${long}\t${description}`);

  const operands = parsed?.operands ?? [];
  if (takesObject(command)) return objects(operands, typed, start);
  const [argument] = command.registeredArguments;
  if (argument?.name() === 'file') return 'files';
  return operands.length === 0 ? (argument?.argChoices ?? []) : [];
}

async function valuesOf(
  { long, flags, argChoices }: Option,
  typed: Typed,
  start: string,
): Promise<Candidates> {
  if (argChoices) return argChoices;
  if (/<(file|path)>/.test(flags)) return 'files';
  if (long === '--context') return contextNames(typed, process.env);
  const earlier = start.replace(/[^,]*$/, '');
  if (long === '--kinds') return KINDS.map((kind) => earlier + kind);
  if ((long !== '--namespace' && long !== '--namespaces') || typed.filename) return [];
  return (await namesOf(open(typed), NAMESPACES)).map((name) => earlier + name);
}

async function objects(operands: readonly string[], typed: Typed, start: string): Promise<Candidates> {
  if (operands.length > 1 || operands[0]?.includes('/')) return [];
  const prefix = operands.length === 0 ? start.replace(/[^/]*$/, '') : '';
  const kind = operands[0] ?? prefix.slice(0, -1);
  if (!kind) return KINDS;
  if (typed.filename) return [];
  const connection = open(typed);
  const resource = await discoverOrFail(connection.client, kind);
  // Even a Secret's metadata can hold its data.
  return resource.kind === 'Secret' ? [] : (await namesOf(connection, resource)).map((name) => prefix + name);
}

function open(typed: Typed): Connection {
  return connect({ requestTimeout: PATIENCE, ...typed }, process.env);
}

async function namesOf({ client, namespace }: Connection, resource: Resource): Promise<string[]> {
  const found = await new ResourceClient(client, resource, namespace).list({ metadataOnly: true });
  return found.map(({ metadata }) => metadata.name);
}
