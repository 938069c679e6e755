import { parseArgs } from 'node:util';
import type { V1Deployment } from '@kubernetes/client-node';
import { attempt } from 'es-toolkit';
import type { KubeObject } from '../../objects/objects.ts';
import { parseSelector, type Selector } from '../../objects/selector.ts';

/** What a guard's Deployment says about it. */
export interface Deployed {
  /** Whether it has `--namespaces` or `--namespace-selector`. Otherwise it guards its own namespace. */
  readonly shared: boolean;
  readonly names: ReadonlySet<string>;
  readonly selector?: Selector;
  readonly selectorText?: string;
  readonly leaderElect: boolean;
  readonly dryRun: boolean;
  readonly replicas: number;
  readonly readyReplicas: number;
}

const FLAGS = {
  namespaces: { type: 'string', multiple: true },
  'namespace-selector': { type: 'string' },
} as const;

// One Deployment can list a thousand namespaces, and each of them asks.
const parsed = new WeakMap<KubeObject, Deployed>();

export function deployed(deployment: KubeObject): Deployed {
  const result = parsed.get(deployment) ?? parse(deployment as V1Deployment);
  parsed.set(deployment, result);
  return result;
}

function parse({ spec, status }: V1Deployment): Deployed {
  const commandLines = (spec?.template.spec?.containers ?? []).map(({ command = [], args = [] }) => [
    ...command,
    ...args,
  ]);
  const args = commandLines.find((words) => words.includes('run')) ?? commandLines[0] ?? [];
  const { values } = parseArgs({ args, options: FLAGS, strict: false });
  const { namespaces = [], 'namespace-selector': text } = values;
  // A guard does not start with an invalid selector, so that selects nothing.
  const [, selector] = attempt(() => (typeof text === 'string' ? parseSelector(text) : undefined));
  return {
    shared: namespaces.length > 0 || text !== undefined,
    names: new Set(namespaces.flatMap((list) => String(list).split(/[\s,]+/)).filter(Boolean)),
    selector: selector ?? undefined,
    selectorText: typeof text === 'string' ? text : undefined,
    leaderElect: 'leader-elect' in values,
    dryRun: 'dry-run' in values,
    replicas: spec?.replicas ?? 1,
    readyReplicas: status?.readyReplicas ?? 0,
  };
}
