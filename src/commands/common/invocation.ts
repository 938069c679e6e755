import type { Invocation } from '../../text/commands.ts';
import type { ConfigOptions } from './installed.ts';

function flag(name: string, value?: string): string[] {
  return value ? [name, value] : [];
}

/** People read the guard's alerts on other machines, which have neither its files nor its account. */
export function guardInvocationOf({
  context,
  watchConfigMap,
}: ConfigOptions & { watchConfigMap?: unknown }): Invocation {
  return { cluster: flag('--context', context), config: watchConfigMap ? ['--installed'] : [] };
}

export function invocationOf({
  kubeconfig,
  context,
  as,
  asGroup = [],
  config,
  installed,
}: ConfigOptions): Invocation {
  return {
    cluster: [
      ...flag('--kubeconfig', kubeconfig),
      ...flag('--context', context),
      ...flag('--as', as),
      ...asGroup.flatMap((group) => flag('--as-group', group)),
    ],
    // `check` takes several files, and prints no command that needs one.
    config: installed
      ? ['--installed']
      : flag('-c', typeof config === 'string' && config !== '-' ? config : undefined),
  };
}
