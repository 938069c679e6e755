import { InvalidArgumentError, Option, type Command } from 'commander';
import { UserError } from '../../errors.ts';
import type { Address } from '../../guard/manager/listen.ts';
import { parseSelector } from '../../objects/selector.ts';
import { printable, printableLines } from '../../text/escape.ts';
import { LONGEST_TIMER, parseDuration } from '../../time.ts';

export interface OutputOptions {
  readonly output: 'table' | 'json' | 'yaml';
}

export function withCluster(command: Command): Command {
  return command
    .option('-n, --namespace <name>', "the namespace (default: the context's, or the pod's own)")
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, then ~/.kube/config, then the pod)')
    .option('--context <name>', 'the kubeconfig context')
    .option('--as <user>', 'act as this user or service account', parseUser)
    .option('--as-group <group>', 'with --as: act as a member of this group (repeatable)', collect)
    .option(
      '--request-timeout <duration>',
      'give up on a request that has no answer for this long; 0 waits for ever (default: 15s)',
      parseRequestTimeout,
    );
}

/** An unset shell variable must not leave the command with the user's own, wider rights. */
function parseUser(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('Name a user, such as system:serviceaccount:shop:annotation-guard.');
}

/** As in kubectl, a bare number is seconds. */
function parseRequestTimeout(text: string): number {
  if (/^0+(ms|[smh])?$/.test(text)) return LONGEST_TIMER;
  return Math.min(parseDuration(/^\d+$/.test(text) ? `${text}s` : text), LONGEST_TIMER);
}

export function withSelector(command: Command): Command {
  return command.option(
    '-l, --selector <labels>',
    'only objects with these labels, as for kubectl',
    (text) => {
      parseSelector(text);
      return text;
    },
  );
}

export function withConfig(command: Command): Command {
  return command.option(
    '-c, --config <file>',
    "the guard's configuration (default: the built-in one)",
    (path: string, earlier: string | undefined) => {
      if (earlier !== undefined)
        console.error(
          printable(
            `warning: only the last -c counts, so ${earlier} is ignored. Configurations are not merged.`,
          ),
        );
      return path;
    },
  );
}

export function withOutput(command: Command): Command {
  return command.addOption(
    new Option('-o, --output <format>', 'the output format')
      .choices(['table', 'json', 'yaml'])
      .default('table'),
  );
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** The words that pass an option on to another command, if it has a value. */
export function flag(name: string, value?: string): string[] {
  return value ? [name, value] : [];
}

export function takesObject(command: Command): boolean {
  return command.registeredArguments[0]?.name().toLowerCase() === 'kind/name';
}

/** Lets a command take KIND NAME for KIND/NAME, as kubectl does. Its action sees only the latter. */
export function withKindAndName(command: Command): Command {
  if (!takesObject(command)) return command;
  return command.allowExcessArguments().hook('preAction', ({ args, processedArgs }) => {
    if (args.length < 2) return;
    if (args.length > 2 || args.some((word) => word.includes('/')))
      throw new UserError(`"${args.join(' ')}" is not one object. Write KIND/NAME or KIND NAME.`);
    processedArgs[0] = args.join('/');
  });
}

export function parseObjectArgument(text: string): { kind: string; name: string } {
  const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (kind && name) return { kind, name };
  throw new UserError(`"${text}" does not name an object. Write KIND/NAME, such as statefulset/db.`);
}

export function parseAddress(text: string): Address {
  const [, ipv6, host, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new InvalidArgumentError('Write HOST:PORT, or :PORT for every address.');
  }
  return { host: ipv6 ?? (host || undefined), port: Number(port) };
}

/** Prints lines whose control characters are spelled out. */
export function print(text: string): void {
  process.stdout.write(`${printableLines(text).replace(/\n$/, '')}\n`);
}

/** Unlike `print`, it also spells out a line break in a text from the cluster. */
export function printLines(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

/** For errors after which the command goes on. Any of them makes it exit 2. */
export function printErrors(messages: readonly string[]): void {
  for (const message of messages) console.error(`error: ${printable(message)}`);
  if (messages.length > 0) process.exitCode = 2;
}
