import { Option, type Command } from 'commander';
import { uniq } from 'es-toolkit';
import { UserError } from '../../errors.ts';
import { checkNamespace } from '../../kube/kubeconfig.ts';
import type { NamespaceChoice } from '../../kube/namespaces.ts';
import { parseSelector } from '../../objects/selector.ts';

export interface NamespaceOptions {
  readonly namespaces?: readonly string[];
  readonly namespaceSelector?: string;
}

export function namespacesOption(description: string): Option {
  return new Option('--namespaces <a,b,c>', description).argParser(
    (text: string, earlier: readonly string[] | undefined) => [...(earlier ?? []), ...text.split(/[\s,]+/)],
  );
}

/** For the commands that describe one guard for many namespaces. -n is then its home. */
export function withNamespaceChoice(command: Command): Command {
  return command
    .addOption(
      namespacesOption('guard these namespaces; -n is where the guard runs').conflicts('namespaceSelector'),
    )
    .option(
      '--namespace-selector <selector>',
      'guard the namespaces with these labels; -n is where the guard runs',
    );
}

export function namespaceList(typed: readonly string[]): string[] {
  const names = uniq(typed.filter(Boolean)).map(checkNamespace);
  if (names.length > 0) return names;
  throw new UserError('--namespaces names no namespace. Write a list, such as shop,billing.');
}

export function namespaceChoice({
  namespaces,
  namespaceSelector,
}: NamespaceOptions): NamespaceChoice | undefined {
  if (namespaces) return { names: namespaceList(namespaces) };
  if (namespaceSelector === undefined) return undefined;
  // An unset shell variable must not select the whole cluster.
  if (namespaceSelector.trim() === '')
    throw new UserError(
      '--namespace-selector is empty. For every namespace, write kubernetes.io/metadata.name.',
    );
  return { selector: parseSelector(namespaceSelector), text: namespaceSelector };
}
