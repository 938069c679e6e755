import { InvalidArgumentError, Option, type Command } from 'commander';
import { UserError } from '../../errors.ts';
import type { Address } from '../../guard/manager/listen.ts';
import { printable, printableLines } from '../../text/escape.ts';

export function withCluster(command: Command): Command {
  return command
    .option('-n, --namespace <name>', "the namespace (default: the context's, or the pod's own)")
    .option('--kubeconfig <file>', 'the kubeconfig (default: $KUBECONFIG, then ~/.kube/config, then the pod)')
    .option('--context <name>', 'the kubeconfig context');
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
    new Option('-o, --output <format>', 'the output format').choices(['table', 'json']).default('table'),
  );
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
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
