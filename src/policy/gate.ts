import type { Unlisted } from './policy.ts';

export interface Pause {
  readonly until?: string;
  /** Who ran `pause`, as that command stored it. Whoever can edit the ConfigMap can change it. */
  readonly by?: string;
  readonly reason?: string;
}

/** The stops that only a person lifts. Each ends when `resumed` is no longer the one that it recorded. */
export interface Stops {
  /** A patch of the guard's changed a StatefulSet's generation. */
  readonly suspension?: { readonly object: string; readonly dryRun: boolean; readonly resumed: string };
  /** `unlisted` wanted more objects than its limit. */
  readonly unlisted?: { readonly limit: number; readonly resumed: string };
}

export interface GateInputs {
  readonly config: {
    readonly mode: 'enforce' | 'audit';
    readonly unlisted: Pick<Unlisted, 'action'>;
    readonly breaker: { readonly unlistedObjects: number };
  };
  /** Absent while the control ConfigMap cannot be read. */
  readonly control?: { readonly pause: Pause | null; readonly resumed: string };
  /** Absent while the state ConfigMap cannot be read. */
  readonly stops?: Stops;
  /** Whether another replica is the one that may patch. */
  readonly standby?: boolean;
}

export interface Write {
  /** `patch` also stands for a write to an owner's setting. */
  readonly via: 'patch' | 'admission';
  readonly terminating: boolean;
  /** Whether it takes out a key that only `unlisted` names. */
  readonly unlisted?: boolean;
}

export const REFUSALS = {
  audit: 'The guard is in audit mode, so it changes nothing.',
  blind: 'The guard cannot read its own ConfigMaps, which may hold a pause or a stop.',
  paused: 'The guard is paused.',
  suspended: 'The guard is suspended.',
  terminating: 'The object is being deleted.',
  'unlisted-stopped': 'Removals under "unlisted" have stopped.',
  standby: 'Another replica is the leader.',
};

export type Refusal = keyof typeof REFUSALS;

/** Why this may not be written now, or undefined if it may. The controller, tags, the webhook and commands all ask. */
export function writeGate(write: Write, inputs: GateInputs, now: number): Refusal | undefined {
  const { config, control, stops, standby } = inputs;
  // The webhook sends no patch, so neither the Lease nor a suspension binds it.
  const patches = write.via === 'patch';
  if (config.mode === 'audit') return 'audit';
  if (!control || (!stops && (patches || write.unlisted))) return 'blind';
  if (isPaused(control, now)) return 'paused';

  const { suspension, unlisted } = stopsInForce(stops ?? {}, control.resumed, config);
  if (patches && suspension) return 'suspended';
  if (write.terminating) return 'terminating';
  if (write.unlisted && unlisted) return 'unlisted-stopped';
  return patches && standby ? 'standby' : undefined;
}

export function isPaused({ pause }: { pause: Pause | null }, now: number): boolean {
  return pause !== null && (pause.until === undefined || now < Date.parse(pause.until));
}

/** Whether someone has run `resume` since. Deleting the control ConfigMap, which empties `resumed`, is no `resume`. */
export function isResumed(since: { resumed: string }, resumed: string): boolean {
  return resumed !== '' && resumed !== since.resumed;
}

/** Leaves out the stops that a `resume` or a new configuration has ended. */
export function stopsInForce(
  { suspension, unlisted }: Stops,
  resumed: string,
  config: GateInputs['config'],
): Stops {
  const limitHolds =
    config.unlisted.action === 'remove' && config.breaker.unlistedObjects <= (unlisted?.limit ?? 0);
  return {
    suspension: suspension && !isResumed(suspension, resumed) ? suspension : undefined,
    unlisted: unlisted && limitHolds && !isResumed(unlisted, resumed) ? unlisted : undefined,
  };
}
