/** What needs a person, in words. */
import { sortBy, uniq } from 'es-toolkit';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import { CONFLICT_HORIZON } from '../../diagnosis/conflict/detector.ts';
import { SELF_REPORTED } from '../../guard/controller/self-report.ts';
import { takeOffCommand } from '../../guard/export/policy.ts';
import { bindCommand, GUARD_SELECTOR, handBackCommand, logCommand } from '../../guard/outcomes/reports.ts';
import { EMPTIED } from '../../guard/outcomes/stop-reports.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { HOW_TO_FREE_PAGES, JOURNAL_PAGES } from '../../state/journal-pages.ts';
import { shellCommand } from '../../text/commands.ts';
import { count, shortList } from '../../text/phrases.ts';
import { describeConflict, listed } from './conflicts.ts';
import type { Facts } from './facts.ts';

export interface Problem {
  /** The type of the guard's own alert, where it has one. */
  readonly type: string;
  readonly summary: string;
  readonly next?: string;
}

const WORST_FIRST = [
  'unreadable',
  'down',
  'not-taken-up',
  'blind',
  'suspended',
  'state-unsaved',
  'webhook-bypassed',
  'patch-failed',
  'policy-outdated',
  'config-refused',
  'config-pending',
  'over-limit',
  'unlisted-stopped',
  'fight',
  'conflict',
  'lost',
  'tag-failed',
  'paused',
  'tag-pending',
  'unguarded',
];

/** Lower is worse. No problem comes last. */
export function rankOf(problem: Problem | undefined): number {
  return problem ? WORST_FIRST.indexOf(problem.type) : WORST_FIRST.length;
}

/** The worst first. */
export function problemsIn(facts: Facts): Problem[] {
  const checks = [ofCoverage, ofRunningGuard, ofConfiguration, ofStoredState, ofActivity];
  const problems = checks.flatMap((check) => [...check(facts)]);
  return sortBy(problems, [rankOf]);
}

function* ofCoverage({ namespace, coverage: { by, home = '' }, life, leftBy }: Facts): Iterable<Problem> {
  const own = by === 'own' ? ` No other guard covers a namespace that has the ConfigMap ${GUARD_NAME}.` : '';
  if (leftBy)
    yield {
      type: 'down',
      summary: `Nothing guards this namespace. The guard in "${leftBy}" has left it because it has the ConfigMap ${GUARD_NAME}, and it has no guard of its own.`,
      next: `To hand it back: ${handBackCommand(namespace)}`,
    };
  else if (life?.alive === false)
    yield {
      type: 'down',
      summary: `The guard in "${home}" is not working: ${life.evidence}.${own}`,
      next: life.mayBeUninstalled
        ? `Start it again. If it was uninstalled, this lists what it has left: ${shellCommand(GUARD_NAME, 'cleanup', '-A', '--dry-run')}`
        : `Look at its pods: ${shellCommand('kubectl', 'describe', 'pods', '-n', home, '-l', GUARD_SELECTOR)}`,
    };
  else if (by === 'not-taken-up')
    yield {
      type: 'not-taken-up',
      summary: `The guard in "${home}" should cover this namespace, but has not started to. It takes over a few seconds after another guard has left. Otherwise it most likely has no Role here, or the namespace does not exist.`,
      next: `Its log has the cause: ${logCommand(home)}`,
    };
  else if (by === 'released')
    yield {
      type: 'unguarded',
      summary: `The guard in "${home}" no longer covers this namespace. The journal is still here.`,
      next: "If it should, check the guard's --namespaces, or its selector and this namespace's labels.",
    };
  else if (by === 'none')
    yield {
      type: 'unguarded',
      summary: 'No guard was found for this namespace.',
      next: 'Check the name and --context. A guard that runs outside the cluster shows only once it has stored something.',
    };
}

function* ofRunningGuard(facts: Facts): Iterable<Problem> {
  const { namespace, coverage, hasRights, seesNamespaces, bySelector, report, installed } = facts;
  const { home = '' } = coverage;
  if (hasRights === false)
    yield {
      type: 'blind',
      summary: `The guard in "${home}" has no rights in this namespace, so it changes nothing. Most likely its RoleBinding or its Role is gone.`,
      next: bySelector
        ? `Each selected namespace needs a binding: ${bindCommand(home, namespace)}`
        : howToGrant(namespace),
    };
  if (seesNamespaces === false)
    yield {
      type: 'blind',
      summary: `The guard in "${home}" may not list Namespaces, so it changes nothing once its watch has ended. Most likely its ClusterRoleBinding is gone.`,
      next: howToGrant(home),
    };
  for (const type of SELF_REPORTED) {
    const first = report?.firing?.find((each) => each.type === type);
    if (!first) continue;
    const more = first.count > 1 ? ` (And ${first.count - 1} more like it.)` : '';
    yield { type, summary: first.summary + more, next: `The log has the next step: ${logCommand(home)}` };
  }
  if (report?.loaded && installed.config && installed.config.digest !== report.loaded.digest)
    yield {
      type: 'config-pending',
      summary: `The guard has not loaded the configuration that is in the ConfigMap ${home}/${GUARD_NAME}, and still uses another.`,
      next: `If that lasts, look for "config-refused" and "config-unwatched": ${logCommand(home)}`,
    };
}

/** Helm refuses to upgrade a Role that kubectl has applied since. */
function howToGrant(namespace: string): string {
  return `To grant the rights, run "helm upgrade" again. Without the chart, apply what this prints: ${shellCommand(GUARD_NAME, 'rbac', '-n', namespace, '--installed')}`;
}

function* ofConfiguration({
  namespace,
  coverage,
  installed,
  report,
  policies = [],
}: Facts): Iterable<Problem> {
  const { config, invalid, invalidAllowlist } = installed;
  const { digest, mode } = report?.loaded ?? {};
  if (config?.isBlank && config.digest === digest && config.mode !== mode) yield EMPTIED;
  if (invalid)
    yield {
      type: 'config-refused',
      summary: `The guard's configuration is invalid: ${invalid}`,
      next: 'A running guard keeps its last valid one. Fix the configuration before the pod restarts.',
    };
  if (invalidAllowlist)
    yield {
      type: 'config-refused',
      summary: `${config ? 'The' : 'If the guard has "teamAllowlists", the'} namespace is in audit mode until its allowlist is valid: ${invalidAllowlist}`,
      next: `To fix it: ${shellCommand('kubectl', 'edit', 'configmap', '-n', namespace, ALLOWLIST_NAME)}`,
    };
  // The same source gives the same name. Any other would leave the old policy in force beside the new one.
  const sourceFor = (home: string): string[] =>
    coverage.by !== 'own' && home === coverage.home ? ['--installed'] : ['-c', 'FILE'];
  for (const { name, home, bindings } of policies.filter(({ matches }) => matches === false))
    yield {
      type: 'policy-outdated',
      summary: `The policy ${name} no longer matches the configuration, so it may take out keys that the guard would keep. To disable it: ${takeOffCommand(...bindings)}`,
      next: `Export it again, with any other flags as before: ${shellCommand(GUARD_NAME, 'export', '-n', home, ...sourceFor(home))} | ${shellCommand('kubectl', 'apply', '-f', '-')}`,
    };
}

function* ofStoredState({ namespace, stored, gate, now }: Facts): Iterable<Problem> {
  const { control, state } = stored;
  if (control.damage)
    yield { type: 'blind', summary: `The guard changes nothing, because ${control.damage}` };
  if (state.damage)
    yield {
      type: 'state-unsaved',
      summary: `The guard cannot store its state, and removes nothing, because ${state.damage}`,
    };
  const { full, pages } = state.value?.journal ?? {};
  const isAtLimit = pages === JOURNAL_PAGES.length;
  if (full)
    yield {
      type: 'state-unsaved',
      summary: `Removals wait, because the journal is full and the guard cannot add a page to it. Most likely ${isAtLimit ? 'all are in use' : `a Role or a quota in "${namespace}" forbids that`}.`,
      next: `The alert and the log name the cause. ${isAtLimit ? `If it is that: ${HOW_TO_FREE_PAGES}` : howToGrant(namespace)}`,
    };
  yield* stored.stopReports(gate, now);
}

function* ofActivity({ namespace, stored, now }: Facts): Iterable<Problem> {
  const few = (items: string[]): string => shortList(uniq(items), 3);
  const lastingFix = (object: string): string =>
    `For the lasting fix: ${shellCommand(GUARD_NAME, 'explain', '-n', namespace, object, '--installed')}`;

  const fights = stored.openFights(now);
  const writers = few(fights.flatMap((fight) => fight.writers)) || 'an unknown writer';
  if (fights[0])
    yield {
      type: 'fight',
      summary: `${count(fights.length, 'fight')} with ${writers}, over ${few(fights.map(({ key }) => key))} on ${few(fights.map(({ object }) => object))}.`,
      next: lastingFix(fights[0].object),
    };

  // Those for which the guard's alert would still fire.
  const [latest, ...others] = stored
    .conflicts(now)
    .filter((record) => now - record.lastSeen < CONFLICT_HORIZON && !stored.isSilenced(record))
    .map(listed);
  const more = others.length > 0 ? ` "history" lists ${others.length} more.` : '';
  if (latest)
    yield {
      type: 'conflict',
      summary: `Other tools undo each other on ${latest.object}: ${describeConflict(latest)}, last at ${latest.lastSeen}.${more}`,
      next: lastingFix(latest.object),
    };

  const tags = stored.pendingTags();
  if (tags.length > 0)
    yield {
      type: 'tag-pending',
      summary: `The tag for ${shortList(tags.map(({ key }) => key))} is pending, since the operator reads it only when it starts. Until then, the guard keeps removing the key.`,
      next: 'Restart the operator. The guard does not restart it.',
    };
}
