import type { Config } from '../../config/schema.ts';
import type { InstalledConfigs } from './configs.ts';
import { coveringHome, type Coverage, type GuardFinder } from './coverage.ts';
import { lifeOf, type Life } from './life.ts';
import type { GuardObjects } from './objects.ts';
import { configProblems, coverageProblem, rankOf } from './problems.ts';
import { recordsOf, type Records } from './records.ts';

/** What is in force in one namespace, and what needs a person. As JSON, its fields are public. Null means unknown. */
export interface NamespaceStatus extends Records, Partial<Pick<Life, 'evidence'>> {
  readonly namespace: string;
  /** Whether a guard covers it and is alive. */
  readonly guarded: boolean | null;
  readonly coverage: Coverage['by'];
  readonly home?: string;
  readonly alive: boolean | null;
  readonly mode: Config['mode'] | null;
  /** The exported policies in force, and whether each matches the configuration. */
  readonly policies: readonly { readonly name: string; readonly matches: boolean | null }[] | null;
}

export interface StatusInputs {
  readonly finder: GuardFinder;
  readonly configs: InstalledConfigs;
  /** By the API server's clock. */
  readonly now: number;
}

export async function statusOf(
  namespace: string,
  { finder, configs, now }: StatusInputs,
): Promise<NamespaceStatus> {
  const { objects } = finder;
  const coverage = await finder.coverageOf(namespace);
  const { by } = coverage;
  const home = by === 'home-only' ? namespace : coveringHome(coverage);
  const [control, state, life, installed = {}] = await Promise.all([
    objects.get('control', namespace),
    objects.storedState(namespace),
    home ? readLife(objects, by, home, now) : undefined,
    home ? configs.of(namespace, home) : undefined,
  ]);
  const { config, partial } = installed;
  const records = recordsOf(namespace, { control, state }, now, config);
  const alive = life?.alive ?? null;
  const problems = [
    coverageProblem(coverage, life),
    ...configProblems(namespace, installed),
    ...records.problems,
  ];

  return {
    namespace,
    guarded: by === 'own' || by === 'shared' || by === 'unknown' ? alive : false,
    coverage: by,
    home: coverage.home,
    alive,
    evidence: life?.evidence,
    // An allowlist that the user may not read could be invalid, which would mean audit mode.
    mode: !config || by === 'home-only' || (partial && config.mode === 'enforce') ? null : config.mode,
    ...records,
    policies: null,
    problems: problems
      .filter((problem) => problem !== undefined)
      .sort((one, other) => rankOf(one) - rankOf(other)),
  };
}

/** For a namespace whose requests failed. */
export function unreadableStatus(namespace: string, cause: string): NamespaceStatus {
  return {
    namespace,
    guarded: null,
    coverage: 'unknown',
    alive: null,
    mode: null,
    policies: null,
    ...recordsOf(namespace, { control: 'forbidden', state: 'forbidden' }, 0),
    problems: [{ type: 'unreadable', summary: `Its status could not be read: ${cause}` }],
  };
}

export function problemsFirst(one: NamespaceStatus, other: NamespaceStatus): number {
  return rankOf(one.problems[0]) - rankOf(other.problems[0]) || one.namespace.localeCompare(other.namespace);
}

async function readLife(objects: GuardObjects, by: Coverage['by'], home: string, now: number): Promise<Life> {
  const [config, deployment, lease] = await Promise.all([
    objects.get('config', home),
    objects.get('deployment', home),
    objects.get('lease', home),
  ]);
  return lifeOf({ by, config, deployment, lease }, now);
}
