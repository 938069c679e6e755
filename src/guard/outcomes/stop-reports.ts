import { ASK_FOR_DEFAULTS } from '../../config/file.ts';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import type { ConditionType, Report } from './outcome.ts';
import { isPaused, type Stops } from '../../policy/gate.ts';
import type { Control } from '../../state/control.ts';
import { shellCommand } from '../../text/commands.ts';
import { count } from '../../text/phrases.ts';

/** The conditions of a guard that has stopped, or has been told to. */
export function stopReports(
  namespace: string,
  { suspension, unlisted }: Stops,
  control: Control,
  now: number,
): Report<ConditionType>[] {
  const resume = shellCommand('annotation-guard', 'resume', '-n', namespace);
  const pause = (isPaused(control, now) && control.pause) || undefined;
  const reports: (Report<ConditionType> | undefined)[] = [
    suspension && {
      type: 'suspended',
      summary: `All patches have stopped. A ${suspension.dryRun ? 'dry-run ' : ''}patch by the guard changed the generation of ${suspension.object}, so a mutating webhook or policy changes the spec on each write${suspension.dryRun ? '. Nothing was stored' : ', and the pods may be rolling'}.`,
      next: `Find it with "kubectl get mutatingwebhookconfigurations", exempt the guard's ServiceAccount from it, then run: ${resume}`,
    },
    unlisted && {
      type: 'unlisted-stopped',
      summary: `Removals under "unlisted" have stopped after ${count(unlisted.limit, 'object')} in one window. Rules still apply.`,
      next: `Look for keys that should have stayed: ${shellCommand('annotation-guard', 'history', '-n', namespace)}. Then raise breaker.unlistedObjects, or run: ${resume}`,
    },
    pause && {
      type: 'paused',
      summary: `The guard is paused${pause.until ? ` until ${pause.until}` : ''}, and changes nothing.${pause.by ? ` ${pause.by} paused it.` : ''}${pause.reason ? ` Reason: ${pause.reason}` : ''}`,
      next: `To end it: ${resume}`,
    },
  ];
  return reports.filter((report) => report !== undefined);
}

export const EMPTIED = {
  type: 'config-refused',
  summary: "The guard's configuration has become empty, so this namespace is in audit mode.",
  next: `Put the configuration back. ${ASK_FOR_DEFAULTS}`,
} as const satisfies Report;

export function allowlistReport(problem: string | undefined): Report<'config-refused'> | undefined {
  if (problem === undefined) return undefined;
  return {
    type: 'config-refused',
    summary: `The team's allowlist is invalid, so this namespace is in audit mode: ${problem}`,
    next: `Fix the ConfigMap ${ALLOWLIST_NAME}, or delete it. To test the file: annotation-guard check --allowlist allow.yaml`,
  };
}
