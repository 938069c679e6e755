import { resolve } from 'node:path';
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
    config: installed ? ['--installed'] : flag('-c', config && config !== '-' ? resolve(config) : undefined),
  };
}
