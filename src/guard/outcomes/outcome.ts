import type { Observable } from 'rxjs';
import type { Subject } from '../../objects/subject.ts';
import type { Effect } from '../../diagnosis/assessment.ts';
import type { JournalEntry } from '../../state/journal.ts';

export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Things that happen once. */
export const NOTICES = {
  removed: 'info',
  prevented: 'info',
  tagged: 'info',
  restored: 'warning',
  'deletion-attempted': 'warning',
} as const satisfies Record<string, Severity>;

/** Things that fire, last for a while, and resolve. */
export const CONDITIONS = {
  fight: 'warning',
  polluted: 'warning',
  foreign: 'info',
  conflict: 'warning',
  lost: 'warning',
  'tag-pending': 'warning',
  'tag-failed': 'warning',
  'patch-failed': 'warning',
  'unlisted-stopped': 'warning',
  'config-refused': 'warning',
  'state-unsaved': 'warning',
  'over-limit': 'warning',
  'webhook-bypassed': 'warning',
  paused: 'info',
  blind: 'critical',
  suspended: 'critical',
  unguarded: 'critical',
} as const satisfies Record<string, Severity>;

export type NoticeType = keyof typeof NOTICES;
export type ConditionType = keyof typeof CONDITIONS;
export type ReportType = NoticeType | ConditionType;

export const SEVERITY_OF: Record<ReportType, Severity> = { ...NOTICES, ...CONDITIONS };

export function severityOf({ type, severity }: Report): Severity {
  return severity ?? SEVERITY_OF[type];
}

export type ObjectReference = Pick<Subject, 'type' | 'name' | 'uid'>;

/** What people are told. It never holds an annotation's value, so every channel may carry it. */
export interface Report<Type extends ReportType = ReportType> {
  readonly type: Type;
  readonly object?: ObjectReference;
  readonly keys?: readonly string[];
  readonly writers?: readonly string[];
  readonly user?: string;
  readonly owner?: string;
  /** The worst that these keys will cause, if they stay. */
  readonly effect?: Effect;
  /** Above that of the type. */
  readonly severity?: Severity;
  /** From `run --dry-run`, which may be beside the real guard. */
  readonly dryRun?: true;
  /** What happened, and what the guard did. */
  readonly summary: string;
  readonly next: string;
  /** Where the details are. The `Reporter` appends that command to `next`; `explain` is for `object`. */
  readonly see?: 'log' | 'status' | 'explain';
  /** What the `Reporter` has appended, for a channel that must cut the text and keep its end. */
  readonly details?: string;
}

export interface Condition {
  /** What the condition is about: an object, a watch, a setting. With the type, it is the condition's identity. */
  readonly scope: string;
  readonly since: number;
  readonly report: Report<ConditionType>;
}

export type Outcome =
  | {
      readonly event: 'notice';
      readonly report: Report<NoticeType>;
      readonly entry?: JournalEntry;
      /** Milliseconds from the watch event to the API server's answer to the patch. */
      readonly latency?: number;
    }
  /** `withdrawn`: this replica stops reporting a condition that may still hold. */
  | ({ readonly event: 'firing' | 'changed' | 'resolved' | 'withdrawn' } & Condition)
  | { readonly event: 'patch'; readonly result: 'applied' | 'dry-run' | 'conflict' | 'failed' }
  | { readonly event: 'watch'; readonly source: string; readonly problem?: string }
  /** For the log alone, since the message may quote a value. */
  | {
      readonly event: 'warning';
      readonly name:
        | 'patch-refused'
        | 'tag-refused'
        | 'reconcile-failed'
        | 'state-refused'
        | 'state-deleted'
        | 'protector-deleted'
        | 'stop-incomplete';
      readonly fields?: Readonly<Record<string, string>>;
      readonly message: string;
    }
  /** After the election has ended: the last patch is answered, and the state is stored. */
  | { readonly event: 'drained' };

/** All the conditions that hold for a scope now. `trackConditions` turns it into outcomes. */
export interface Status {
  readonly event: 'status';
  readonly scope: string;
  readonly reports: readonly (Report<ConditionType> | undefined)[];
  /** Conditions that cannot be judged now, and so go on if they fire. */
  readonly keep?: readonly ConditionType[];
}

export type Emit = (output: Outcome | Status) => void;

/** The scope of the conditions about the guard's own configuration. */
export const CONFIG_SCOPE = 'configuration';

export function status(scope: string, reports: Status['reports'], keep?: Status['keep']): Status {
  return { event: 'status', scope, reports, keep };
}

/** The one part of reporting that a write waits for. */
export interface ValueLog {
  /** Whether lines are waiting for a reader. */
  readonly stalled: boolean;
  /** Resolves with true when the line has left the process, or with false if `giveUp$` fires first. */
  record(fields: object, message: string, giveUp$: Observable<unknown>): Promise<boolean>;
}
