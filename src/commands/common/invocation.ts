import type { Invocation } from '../../text/commands.ts';
import type { ConfigOptions } from './installed.ts';

export function invocationOf({
  kubeconfig,
  context,
  as,
  asGroup = [],
  config,
  installed,
}: ConfigOptions): Invocation {
  const flag = (name: string, value?: string): string[] => (value ? [name, value] : []);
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
