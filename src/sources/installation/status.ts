import { mapAsync } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { CONFLICT_HORIZON } from '../../diagnosis/conflict/detector.ts';
import type { Client } from '../../kube/client.ts';
import { isPaused, type GateInputs, type Refusal } from '../../policy/gate.ts';
import type { JournalEntry } from '../../state/journal.ts';
import { heldUntil, type Fight } from '../../state/stored.ts';
import { isoTime } from '../../time.ts';
import { awaitsRestart } from '../../policy/tagging.ts';
import { found } from '../reader.ts';
import { listed, type ListedConflict } from './conflicts.ts';
import { lifeOf, type Life } from './deployment.ts';
import { coveringHome, type Coverage, type Installation, type InstalledConfig } from './installation.ts';
import { policiesOn, type PolicyCheck } from './policies.ts';
import {
  configProblems,
  conflictProblem,
  coverageProblem,
  damageProblem,
  fightProblem,
  fullJournalProblem,
  policyProblem,
  rankOf,
  strayConfigProblem,
  tagProblem,
  type Problem,
} from './problems.ts';
import { runningIn, type Running, type RunningInputs } from './running.ts';
import type { StoredState } from './stored.ts';

/** What is in force in one namespace, and what needs a person. As JSON, its fields are public. Null means unknown. */
export interface NamespaceStatus
  extends StoredStatus, Activity, Pick<Running, 'loaded' | 'polluted'>, Partial<Pick<Life, 'evidence'>> {
  readonly namespace: string;
  /** Whether a guard covers it, is alive, and is not known to lack its rights. */
  readonly guarded: boolean | null;
  readonly coverage: Coverage['by'];
  readonly home?: string;
  readonly alive: boolean | null;
  /** The loaded one, if the guard has said which that is. Otherwise the installed one. */
  readonly mode: Config['mode'] | null;
  readonly problems: readonly Problem[];
  /** The exported policies in force, and whether each matches the configuration. */
  readonly policies: readonly { readonly name: string; readonly matches: boolean | null }[] | null;
}

interface StoredStatus {
  readonly paused: boolean | null;
  readonly pausedUntil?: string;
  readonly pausedBy?: string;
  readonly pauseReason?: string;
  readonly stops: readonly ('suspended' | 'unlisted-stopped')[] | null;
  /** The write gate's answer for a removal under `unlisted`, which every stop binds. */
  readonly withheld?: Refusal;
  readonly exemptions: number | null;
}

interface Activity {
  readonly fights: readonly OpenFight[] | null;
  /** Between other tools, as far as the guard remembers. The latest comes first. */
  readonly conflicts: readonly ListedConflict[] | null;
  readonly pendingTags: readonly Readonly<Record<'setting' | 'key' | 'since', string>>[] | null;
  /** Also null if the journal is empty. It never holds a value. */
  readonly lastAction: (Pick<JournalEntry, 'time' | 'action' | 'object'> & { keys: string[] }) | null;
}

interface OpenFight extends Pick<Fight, 'cause' | 'stance' | 'writers'> {
  readonly object: string;
  readonly key: string;
  readonly heldUntil?: string;
}

export interface StatusInputs extends RunningInputs {
  readonly matches: PolicyCheck;
  /** The configuration to compare policies with, in place of the installed one. */
  readonly given?: Config;
  /** By the API server's clock. */
  readonly now: number;
}

// Under this configuration every stored stop holds, so one that cannot be read hides none.
const STRICTEST: GateInputs['config'] = {
  mode: 'enforce',
  unlisted: { action: 'remove' },
  breaker: { unlistedObjects: 0 },
};
const UNKNOWN_ACTIVITY: Activity = { fights: null, conflicts: null, pendingTags: null, lastAction: null };

/** A Lease's age is measured by this, since the user's own clock may be minutes off. */
export async function serverTime(client: Client): Promise<number> {
  const response = await client.open({ path: '/api' });
  response.resume();
  return Date.parse(response.headers.date ?? '') || Date.now();
}

export async function statusOf(namespace: string, inputs: StatusInputs): Promise<NamespaceStatus> {
  const { installations, now } = inputs;
  const installation = installations.of(namespace);
  const coverage = await installation.coverage();
  const { by } = coverage;
  const home = by === 'home-only' ? namespace : coveringHome(coverage);
  const [stored, life, installed = {}, policies] = await Promise.all([
    installation.stored(),
    home ? readLife(installations.of(home), by === 'own', now) : undefined,
    home ? installation.configFrom(home) : undefined,
    comparePolicies(namespace, coverage, inputs),
  ]);
  const { config } = installed;
  const activity = activityIn(stored, now);
  const alive = life?.alive ?? null;
  const running = await runningIn(namespace, { coverage, stored, installed, alive }, inputs);
  const { loaded, polluted } = running;
  const problems = [
    (await strayConfig(installation, by, alive)) ?? coverageProblem(coverage, life),
    ...running.problems,
    ...configProblems(namespace, installed),
    damageProblem('blind', stored.control.damage),
    damageProblem('state-unsaved', stored.state.damage),
    fullJournalProblem(namespace, stored.state.value),
    ...stored.stopReports(config ?? STRICTEST, now),
    fightProblem(namespace, activity.fights),
    conflictProblem(namespace, openConflicts(stored, now)),
    tagProblem(activity.pendingTags),
    ...(policies ?? []).map(({ problem }) => problem),
  ];

  return {
    namespace,
    guarded: ['own', 'shared', 'unknown'].includes(by) && !running.lacksRights ? alive : false,
    coverage: by,
    home: coverage.home,
    alive,
    evidence: life?.evidence,
    mode: modeOf(by, running, installed),
    loaded,
    polluted,
    ...storedStatus(stored, now, config),
    ...activity,
    problems: problems
      .filter((problem) => problem !== undefined)
      .sort((one, other) => rankOf(one) - rankOf(other)),
    policies: policies?.map(({ name, matches }) => ({ name, matches })) ?? null,
  };
}

function modeOf(
  by: Coverage['by'],
  { loaded }: Running,
  { config, partial }: InstalledConfig,
): Config['mode'] | null {
  if (loaded) return loaded.mode;
  // An allowlist that the user may not read could be invalid, which would mean audit mode.
  return !config || by === 'home-only' || (partial && config.mode === 'enforce') ? null : config.mode;
}

async function strayConfig(
  installation: Installation,
  by: Coverage['by'],
  alive: boolean | null,
): Promise<Problem | undefined> {
  if (by !== 'own' || alive !== false || (await installation.get('deployment'))) return undefined;
  const home = (await installation.choosingHome()) ?? (await installation.notedHome());
  return home && found(await installation.get('config'))
    ? strayConfigProblem(installation.namespace, home)
    : undefined;
}

/** For a namespace whose requests failed. */
export function unreadableStatus(namespace: string, cause: string): NamespaceStatus {
  return {
    namespace,
    guarded: null,
    coverage: 'unknown',
    alive: null,
    mode: null,
    loaded: null,
    polluted: null,
    policies: null,
    paused: null,
    stops: null,
    exemptions: null,
    ...UNKNOWN_ACTIVITY,
    problems: [{ type: 'unreadable', summary: `Its status could not be read: ${cause}` }],
  };
}

export function problemsFirst(one: NamespaceStatus, other: NamespaceStatus): number {
  return rankOf(one.problems[0]) - rankOf(other.problems[0]) || one.namespace.localeCompare(other.namespace);
}

async function readLife(home: Installation, guardsOne: boolean, now: number): Promise<Life> {
  const [config, deployment, lease] = await Promise.all([
    home.get('config'),
    home.get('deployment'),
    home.get('lease'),
  ]);
  return lifeOf({ guardsOne, config, deployment, lease }, now);
}

async function comparePolicies(
  namespace: string,
  { home }: Coverage,
  { installations, matches, given }: StatusInputs,
): Promise<{ name: string; matches: boolean | null; problem?: Problem }[] | undefined> {
  const policies = found(await policiesOn(namespace, installations));
  return (
    policies &&
    mapAsync(policies, async (policy) => {
      const config = given ?? (await installations.of(home ?? policy.home).homeConfig()).config;
      const result = config ? await matches(policy, config) : null;
      return {
        name: policy.name,
        matches: result,
        problem: result === false ? policyProblem(policy) : undefined,
      };
    })
  );
}

function storedStatus(stored: StoredState, now: number, config = STRICTEST): StoredStatus {
  const control = stored.control.value;
  const paused = control ? isPaused(control, now) : null;
  const pause = paused ? control?.pause : undefined;
  const stops = stored.stopsInForce(config);
  const names = [
    stops?.suspension && ('suspended' as const),
    stops?.unlisted && ('unlisted-stopped' as const),
  ];
  return {
    paused,
    pausedUntil: pause?.until,
    pausedBy: pause?.by,
    pauseReason: pause?.reason,
    stops: stops ? names.filter((name) => name !== undefined) : null,
    withheld: stored.refusal({ via: 'patch', terminating: false, unlisted: true }, config, now),
    exemptions: control?.exemptions.length ?? null,
  };
}

/** Those for which the guard's alert would still fire. */
function openConflicts(stored: StoredState, now: number): ListedConflict[] {
  return stored
    .conflicts(now)
    .filter((record) => now - record.lastSeen < CONFLICT_HORIZON && !stored.isSilenced(record))
    .map(listed);
}

function activityIn(stored: StoredState, now: number): Activity {
  const state = stored.state.value;
  if (!state) return UNKNOWN_ACTIVITY;
  const last = state.journal.entries.at(-1);
  return {
    fights: state.breaker.flatMap(({ object, key, fight }) => {
      // A fight that ended in a tag is announced for one more window.
      if (!fight || (fight.stance === 'tag' && now >= (fight.until ?? now))) return [];
      const { cause, stance, writers } = fight;
      return { object, key, cause, stance, writers, heldUntil: timeOf(heldUntil(fight)) };
    }),
    conflicts: stored.conflicts(now).map(listed),
    pendingTags: state.tags.flatMap(({ setting, key, changedAt, inForce }) => {
      const since = timeOf(changedAt);
      // Only a restart marks a record as in force.
      return since && !inForce && awaitsRestart(setting) ? { setting, key, since } : [];
    }),
    lastAction: last
      ? { time: last.time, action: last.action, object: last.object, keys: last.keys.map(({ key }) => key) }
      : null,
  };
}

function timeOf(time: number): string | undefined {
  return time > 0 ? isoTime(time) : undefined;
}
