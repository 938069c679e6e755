import type { Config } from '../../config/schema.ts';
import type { Connection } from '../../kube/client.ts';
import type { Leadership } from '../../kube/election.ts';
import type { ValueLog } from '../outcomes/outcome.ts';
import { WatchHealth } from '../outcomes/watch-health.ts';
import { ConflictDetector } from '../../diagnosis/conflict/detector.ts';
import { NamespaceState } from '../../state/namespace-state.ts';
import { Cache } from './cache.ts';
import type { Discovery } from './discovery.ts';
import { Expectations } from './expectations.ts';
import { History } from './history.ts';
import { InputCache } from './inputs.ts';
import { MemoryAccount, type MemoryPool } from './memory.ts';
import { SelfReporter } from './self-report.ts';
import { heavyTurns, type TakeTurn } from './turns.ts';
import { WebhookCheck } from './webhook-check.ts';

export interface ScopeOptions {
  readonly connection: Connection;
  /** The configuration at the start. */
  readonly config: Config;
  /** Its `leading$` completes when the process is told to stop. */
  readonly leadership: Leadership;
  /** False for a dry run, which may be beside the guard that the state belongs to. */
  readonly storesState: boolean;
  /** False while it cannot be seen whether this namespace is still this guard's. */
  readonly isCovered: () => boolean;
  readonly servesWebhook: boolean;
  readonly log: ValueLog;
  readonly discovery: Discovery;
  /** Present if the process guards many namespaces. */
  readonly shared?: {
    readonly home: string;
    /** Bounds the reconciles of all namespaces together. Resolves with the function that frees the slot. */
    readonly takeSlot: () => Promise<() => void>;
    readonly pool: MemoryPool;
  };
}

/** The parts of one namespace that outlast a term. Only the code that wires them together takes it whole. */
export interface NamespaceScope extends Omit<ScopeOptions, 'config'> {
  readonly health: WatchHealth;
  readonly inputs: InputCache;
  readonly cache: Cache;
  readonly state: NamespaceState;
  readonly expectations: Expectations;
  readonly history: History;
  readonly memory: MemoryAccount;
  readonly selfReporter: SelfReporter;
  readonly webhookCheck?: WebhookCheck;
  /** For the steps that take long. Absent if there is no other namespace to wait for them. */
  readonly takeTurn?: TakeTurn;
}

export function createScope({ config, ...options }: ScopeOptions): NamespaceScope {
  const health = new WatchHealth();
  const state = new NamespaceState();
  const conflicts = new ConflictDetector();
  const memory = new MemoryAccount({ state, conflicts }, options.shared?.pool);
  const inputs = new InputCache(options.connection, config, options.discovery, health);
  const cache = new Cache(options.connection, options.discovery, health, memory);
  const expectations = new Expectations();
  const isLeading = (): boolean => options.leadership.isLeading();
  const history = new History({ cache, inputs, state, expectations, conflicts, isLeading });
  const takeTurn = options.shared && heavyTurns();
  const selfReporter = new SelfReporter(options.connection.namespace, state, inputs, health);
  const webhookCheck = options.servesWebhook ? new WebhookCheck(cache, inputs) : undefined;
  const parts = { health, inputs, cache, state, expectations, history, memory };
  return { ...options, ...parts, takeTurn, selfReporter, webhookCheck };
}
