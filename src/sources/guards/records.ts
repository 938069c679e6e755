/** What a namespace's control and state ConfigMaps add to its status. */
import { stopReports } from '../../guard/outcomes/stop-reports.ts';
import { KAFKA_KIND } from '../../tools/hooks/strimzi.ts';
import {
  isPaused,
  stopsInForce,
  writeGate,
  type GateInputs,
  type Refusal,
  type Stops,
} from '../../policy/gate.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { decodeControl } from '../../state/control.ts';
import { UnreadableState } from '../../state/format.ts';
import type { JournalEntry } from '../../state/journal.ts';
import { decodeState, heldUntil, safeguardsIn, type Fight, type State } from '../../state/stored.ts';
import { isoTime } from '../../time.ts';
import { found, type Lookup } from './objects.ts';
import { damageProblem, fightProblem, fullJournalProblem, tagProblem, type Problem } from './problems.ts';

export interface OpenFight extends Pick<Fight, 'cause' | 'stance' | 'writers'> {
  readonly object: string;
  readonly key: string;
  readonly heldUntil?: string;
}

export interface PendingTag {
  readonly setting: string;
  readonly key: string;
  readonly since: string;
}

/** A field is null if its ConfigMap is damaged, or the user may not read it. */
export interface Records {
  readonly paused: boolean | null;
  readonly pausedUntil?: string;
  readonly stops: readonly ('suspended' | 'unlisted-stopped')[] | null;
  /** The write gate's answer for a removal under `unlisted`, which every stop binds. */
  readonly withheld?: Refusal;
  readonly fights: readonly OpenFight[] | null;
  readonly pendingTags: readonly PendingTag[] | null;
  readonly exemptions: number | null;
  /** Also null if the journal is empty. It never holds a value. */
  readonly lastAction: (Pick<JournalEntry, 'time' | 'action' | 'object'> & { keys: string[] }) | null;
  readonly problems: readonly Problem[];
}

// Under this configuration every stored stop holds, so one that cannot be read hides none.
const STRICTEST: GateInputs['config'] = {
  mode: 'enforce',
  unlisted: { action: 'remove' },
  breaker: { unlistedObjects: 0 },
};

export function recordsOf(
  namespace: string,
  stored: { control: Lookup; state: Lookup },
  now: number,
  config = STRICTEST,
): Records {
  const [control, controlDamage] = decoded(stored.control, decodeControl);
  const [state, stateDamage] = decoded(stored.state, decodeState);
  const stops = (stateDamage ? safeguardsIn(found(stored.state)) : state)?.stops;
  const inForce = control && stops && stopsInForce(stops, control.resumed, config);
  const refusal = writeGate(
    { via: 'patch', terminating: false, unlisted: true },
    { config, control, stops },
    now,
  );
  // What the user may not read, the guard still may.
  const onlyUserIsBlind = refusal === 'blind' && !controlDamage && !stateDamage;
  const paused = control ? isPaused(control, now) : null;
  const activity = activityIn(state, now);

  return {
    paused,
    pausedUntil: paused ? control?.pause?.until : undefined,
    stops: inForce ? namesOf(inForce) : null,
    withheld: onlyUserIsBlind ? undefined : refusal,
    exemptions: control?.exemptions.length ?? null,
    ...activity,
    problems: [
      damageProblem('blind', controlDamage),
      damageProblem('state-unsaved', stateDamage),
      fullJournalProblem(namespace, state),
      ...(control ? stopReports(namespace, inForce ?? {}, control, now) : []),
      fightProblem(namespace, activity.fights),
      tagProblem(activity.pendingTags),
    ].filter((problem) => problem !== undefined),
  };
}

function namesOf({ suspension, unlisted }: Stops): Records['stops'] {
  return [suspension && ('suspended' as const), unlisted && ('unlisted-stopped' as const)].filter(
    (name) => name !== undefined,
  );
}

function decoded<Value>(
  lookup: Lookup,
  decode: (configMap: KubeObject | undefined) => Value,
): [value?: Value, damage?: string] {
  try {
    return lookup === 'forbidden' ? [] : [decode(lookup)];
  } catch (error) {
    if (error instanceof UnreadableState) return [undefined, error.message];
    throw error;
  }
}

function activityIn(
  state: State | undefined,
  now: number,
): Pick<Records, 'fights' | 'pendingTags' | 'lastAction'> {
  if (!state) return { fights: null, pendingTags: null, lastAction: null };
  const last = state.journal.entries.at(-1);
  return {
    fights: state.breaker.flatMap(({ object, key, fight }) => {
      // A fight that ended in a tag is announced for one more window.
      if (!fight || (fight.stance === 'tag' && now >= (fight.until ?? now))) return [];
      const { cause, stance, writers } = fight;
      return { object, key, cause, stance, writers, heldUntil: timeOf(heldUntil(fight)) };
    }),
    pendingTags: state.tags.flatMap(({ setting, key, changedAt, inForce }) => {
      const since = timeOf(changedAt);
      // Strimzi needs no restart, so its records are never marked as in force.
      return since && !inForce && !setting.startsWith(`${KAFKA_KIND}/`) ? { setting, key, since } : [];
    }),
    lastAction: last
      ? { time: last.time, action: last.action, object: last.object, keys: last.keys.map(({ key }) => key) }
      : null,
  };
}

function timeOf(time: number): string | undefined {
  return time > 0 ? isoTime(time) : undefined;
}
