/** What is in force in one namespace, and what needs a person. */
import type { Config } from '../../config/schema.ts';
import { isPaused, type Refusal } from '../../policy/gate.ts';
import type { JournalEntry } from '../../state/journal.ts';
import type { SelfReport } from '../../state/stored.ts';
import { listed, type ListedConflict } from './conflicts.ts';
import { lacksRights, type Facts } from './facts.ts';
import type { Coverage } from './installation.ts';
import { problemsIn, rankOf, type Problem } from './problems.ts';
import type { OpenFight, PendingTag } from './stored.ts';

/** As JSON, its fields are public. Null means unknown. */
export interface NamespaceStatus extends GuardStatus, StopStatus, Activity {
  readonly namespace: string;
  readonly problems: readonly Problem[];
  /** The exported policies in force, and whether each matches the configuration. */
  readonly policies: readonly { readonly name: string; readonly matches: boolean | null }[] | null;
}

interface GuardStatus {
  /** Whether a guard covers it, is alive, and is not known to lack its rights. */
  readonly guarded: boolean | null;
  readonly coverage: Coverage['by'];
  readonly home?: string;
  readonly alive: boolean | null;
  readonly evidence?: string;
  /** The loaded one, if the guard has said which that is. Otherwise the installed one. */
  readonly mode: Config['mode'] | null;
  /** The configuration in force. `current` says whether it is the one in the ConfigMap. */
  readonly loaded: (NonNullable<SelfReport['loaded']> & { readonly current: boolean | null }) | null;
  /** How many keys a rule matches, and the guard leaves in place. */
  readonly polluted: number | null;
}

interface StopStatus {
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
  readonly pendingTags: readonly PendingTag[] | null;
  /** Also null if the journal is empty. It never holds a value. */
  readonly lastAction: (Pick<JournalEntry, 'time' | 'action' | 'object'> & { keys: string[] }) | null;
}

const UNKNOWN_ACTIVITY: Activity = { fights: null, conflicts: null, pendingTags: null, lastAction: null };

export function statusOf(facts: Facts): NamespaceStatus {
  return {
    namespace: facts.namespace,
    ...guardStatus(facts),
    ...stopStatus(facts),
    ...activityIn(facts),
    problems: problemsIn(facts),
    policies: facts.policies?.map(({ name, matches }) => ({ name, matches })) ?? null,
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

function guardStatus({ coverage: { by, home }, life, report, installed, ...rights }: Facts): GuardStatus {
  const { alive = null, evidence } = life ?? {};
  const { config, invalid } = installed;
  const loaded = report?.loaded;
  const current = config ? config.digest === loaded?.digest : invalid ? false : null;
  return {
    guarded: ['own', 'shared', 'unknown'].includes(by) && !lacksRights(rights) ? alive : false,
    coverage: by,
    home,
    alive,
    evidence,
    mode: loaded?.mode ?? (by === 'home-only' ? null : installedMode(installed)),
    loaded: loaded ? { ...loaded, current } : null,
    polluted: report ? (report.polluted ?? 0) : null,
  };
}

function installedMode({ config, partial }: Facts['installed']): Config['mode'] | null {
  // An allowlist that the user may not read could be invalid, which would mean audit mode.
  return !config || (partial && config.mode === 'enforce') ? null : config.mode;
}

function stopStatus({ stored, gate, now }: Facts): StopStatus {
  const control = stored.control.value;
  const paused = control ? isPaused(control, now) : null;
  const pause = paused ? control?.pause : undefined;
  const stops = stored.stopsInForce(gate);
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
    withheld: stored.refusal({ via: 'patch', terminating: false, unlisted: true }, gate, now),
    exemptions: control?.exemptions.length ?? null,
  };
}

function activityIn({ stored, now }: Facts): Activity {
  if (!stored.state.value) return UNKNOWN_ACTIVITY;
  const last = stored.state.value.journal.entries.at(-1);
  return {
    fights: stored.openFights(now),
    conflicts: stored.conflicts(now).map(listed),
    pendingTags: stored.pendingTags(),
    lastAction: last
      ? { time: last.time, action: last.action, object: last.object, keys: last.keys.map(({ key }) => key) }
      : null,
  };
}
