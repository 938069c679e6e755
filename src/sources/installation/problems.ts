/** The wording of what needs a person. */
import { uniq } from 'es-toolkit';
import { ALLOWLIST_NAME } from '../../config/namespaces.ts';
import { SELF_REPORTED } from '../../guard/controller/self-report.ts';
import { takeOffCommand } from '../../guard/export/policy.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import type { SelfReport, State } from '../../state/stored.ts';
import { shellCommand } from '../../text/commands.ts';
import { count, shortList } from '../../text/phrases.ts';
import { describeConflict, type ListedConflict } from './conflicts.ts';
import type { Life } from './deployment.ts';
import type { Coverage, InstalledConfig } from './installation.ts';
import type { InstalledPolicy } from './policies.ts';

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

function logCommand(home: string): string {
  return shellCommand(
    'kubectl',
    'logs',
    '-n',
    home,
    '-l',
    `app.kubernetes.io/name=${GUARD_NAME}`,
    '--tail=200',
  );
}

/** For a namespace that has the ConfigMap of a guard and no Deployment, and that the guard in `home` would cover. */
export function strayConfigProblem(namespace: string, home: string): Problem {
  return {
    type: 'down',
    summary: `Nothing guards this namespace. The guard in "${home}" has left it because it has the ConfigMap ${GUARD_NAME}, and it has no guard of its own.`,
    next: `To hand it back: ${shellCommand('kubectl', 'delete', 'configmap', '-n', namespace, GUARD_NAME)}`,
  };
}

export function rightsProblem(namespace: string, home: string): Problem {
  return {
    type: 'blind',
    summary: `The guard in "${home}" has no rights in this namespace, so it changes nothing. Most likely its RoleBinding or its Role is gone.`,
    next: `Run "helm upgrade" again, or apply what this prints: ${shellCommand(GUARD_NAME, 'rbac', '-n', namespace, '--installed')}`,
  };
}

/** The conditions that the guard itself has stored. */
export function reportedProblems(home: string, { firing = [] }: SelfReport = {}): Problem[] {
  return SELF_REPORTED.flatMap((type) => {
    const first = firing.find((each) => each.type === type);
    if (!first) return [];
    const more = first.count > 1 ? ` (And ${first.count - 1} more like it.)` : '';
    return { type, summary: first.summary + more, next: `The log has the next step: ${logCommand(home)}` };
  });
}

export function pendingConfigProblem(home: string): Problem {
  return {
    type: 'config-pending',
    summary: `The guard has not loaded the configuration that is in the ConfigMap ${home}/${GUARD_NAME}, and still uses another.`,
    next: `If that lasts, look for "config-refused" and "config-unwatched": ${logCommand(home)}`,
  };
}

export function coverageProblem({ by, home = '' }: Coverage, life: Life | undefined): Problem | undefined {
  if (life?.alive === false) {
    const own =
      by === 'own' ? ` No other guard covers a namespace that has the ConfigMap ${GUARD_NAME}.` : '';
    return {
      type: 'down',
      summary: `The guard in "${home}" is not working: ${life.evidence}.${own}`,
      next: life.mayBeUninstalled
        ? `Start it again. If it was uninstalled, this lists what it has left: ${shellCommand(GUARD_NAME, 'cleanup', '-A', '--dry-run')}`
        : `Look at its pods: ${shellCommand('kubectl', 'describe', 'pods', '-n', home, '-l', `app.kubernetes.io/name=${GUARD_NAME}`)}`,
    };
  }
  if (by === 'not-taken-up') {
    return {
      type: 'not-taken-up',
      summary: `The guard in "${home}" should cover this namespace, but has not started to. Most likely it has no Role here, or the namespace does not exist.`,
      next: `Its log has the cause: ${shellCommand('kubectl', 'logs', '-n', home, `deployment/${GUARD_NAME}`)}`,
    };
  }
  if (by === 'released') {
    return {
      type: 'unguarded',
      summary: `The guard in "${home}" no longer covers this namespace. The journal is still here.`,
      next: "If it should, check the guard's --namespaces, or its selector and this namespace's labels.",
    };
  }
  if (by !== 'none') return undefined;
  return {
    type: 'unguarded',
    summary: 'No guard was found for this namespace.',
    next: 'Check the name and --context. A guard that runs outside the cluster shows only once it has stored something.',
  };
}

export function configProblems(namespace: string, installed: InstalledConfig): Problem[] {
  const { config, invalid, invalidAllowlist } = installed;
  const problems: Problem[] = [];
  if (invalid) {
    problems.push({
      type: 'config-refused',
      summary: `The guard's configuration is invalid: ${invalid}`,
      next: 'A running guard keeps its last valid one. Fix the configuration before the pod restarts.',
    });
  }
  if (invalidAllowlist) {
    problems.push({
      type: 'config-refused',
      summary: `${config ? 'The' : 'If the guard has "teamAllowlists", the'} namespace is in audit mode until its allowlist is valid: ${invalidAllowlist}`,
      next: `To fix it: ${shellCommand('kubectl', 'edit', 'configmap', '-n', namespace, ALLOWLIST_NAME)}`,
    });
  }
  return problems;
}

export function damageProblem(
  type: 'blind' | 'state-unsaved',
  damage: string | undefined,
): Problem | undefined {
  const effect = type === 'blind' ? 'changes nothing' : 'cannot store its state, and removes nothing';
  return damage ? { type, summary: `The guard ${effect}, because ${damage}` } : undefined;
}

export function fullJournalProblem(namespace: string, state: State | undefined): Problem | undefined {
  if (!state?.journal.full) return undefined;
  return {
    type: 'state-unsaved',
    summary: `Removals wait, because the journal is full and the guard cannot add a page to it. Most likely a Role or a quota in "${namespace}" forbids that.`,
    next: 'The alert and the log name the cause. After an upgrade, apply the Role that "annotation-guard rbac" prints.',
  };
}

export function fightProblem(
  namespace: string,
  fights: readonly { object: string; key: string; writers: readonly string[] }[] | null,
): Problem | undefined {
  const first = fights?.[0];
  if (!fights || !first) return undefined;
  const listed = (items: string[]): string => shortList(uniq(items), 3);
  const writers = listed(fights.flatMap((fight) => fight.writers)) || 'an unknown writer';
  return {
    type: 'fight',
    summary: `${count(fights.length, 'fight')} with ${writers}, over ${listed(fights.map(({ key }) => key))} on ${listed(fights.map(({ object }) => object))}.`,
    next: `For the lasting fix: ${shellCommand(GUARD_NAME, 'explain', '-n', namespace, first.object, '--installed')}`,
  };
}

export function conflictProblem(
  namespace: string,
  conflicts: readonly ListedConflict[],
): Problem | undefined {
  const [latest] = conflicts;
  if (!latest) return undefined;
  const more = conflicts.length > 1 ? ` "history" lists ${conflicts.length - 1} more.` : '';
  return {
    type: 'conflict',
    summary: `Other tools are in a conflict on ${latest.object}: ${describeConflict(latest)}, last at ${latest.lastSeen}.${more}`,
    next: `For the lasting fix: ${shellCommand(GUARD_NAME, 'explain', '-n', namespace, latest.object, '--installed')}`,
  };
}

export function tagProblem(tags: readonly { key: string }[] | null): Problem | undefined {
  if (!tags?.length) return undefined;
  return {
    type: 'tag-pending',
    summary: `The tag for ${shortList(tags.map(({ key }) => key))} is pending, since the operator reads it only when it starts. Until then, the guard keeps removing the key.`,
    next: 'Restart the operator. The guard does not restart it.',
  };
}

export function policyProblem({ name, home, bindings }: InstalledPolicy): Problem {
  return {
    type: 'policy-outdated',
    summary: `The policy ${name} no longer matches the configuration, so it may take out keys that the guard would keep. To disable it: ${takeOffCommand(...bindings)}`,
    next: `Export it again, with the same flags as before: ${shellCommand(GUARD_NAME, 'export', '-n', home, '-c', 'FILE')} | ${shellCommand('kubectl', 'apply', '-f', '-')}`,
  };
}
