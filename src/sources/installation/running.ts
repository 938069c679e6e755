/** What a running guard says of itself. It cannot store that it has lost its rights, so that is asked of the API server. */
import type { Client } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { SERVICE_ACCOUNTS, CONFIG_MAPS } from '../../kube/resource.ts';
import { GUARD_NAME, textAt, valueAt } from '../../objects/objects.ts';
import { CONTROL_NAME } from '../../state/format.ts';
import { found } from '../reader.ts';
import type { SelfReport } from '../../state/stored.ts';
import type { Coverage, Installations, InstalledConfig } from './installation.ts';
import { pendingConfigProblem, reportedProblems, rightsProblem, type Problem } from './problems.ts';
import type { StoredState } from './stored.ts';

export interface Running {
  /** The configuration in force. `current` says whether it is the one in the ConfigMap. */
  readonly loaded: (NonNullable<SelfReport['loaded']> & { readonly current: boolean | null }) | null;
  /** How many keys a rule matches, and the guard leaves in place. */
  readonly polluted: number | null;
  readonly problems: readonly Problem[];
  readonly lacksRights?: true;
}

export interface RunningInputs {
  readonly installations: Installations;
  readonly client: Client;
  /** Gains the namespaces in which the user may not ask for the guard's rights. */
  readonly unchecked: Set<string>;
}

interface Known {
  readonly coverage: Coverage;
  readonly stored: StoredState;
  readonly installed: InstalledConfig;
  readonly alive: boolean | null;
}

const UNKNOWN: Running = { loaded: null, polluted: null, problems: [] };

export async function runningIn(
  namespace: string,
  { coverage, stored, installed, alive }: Known,
  { installations, client, unchecked }: RunningInputs,
): Promise<Running> {
  if (coverage.by !== 'own' && coverage.by !== 'shared') return UNKNOWN;
  const { home } = coverage;
  // A dry run stores nothing, so its report is an earlier guard's.
  const isStale = alive === false || (await installations.of(home).deployment())?.dryRun;
  const report = isStale ? undefined : stored.state.value?.guard;

  const account = await accountOf(home, installations, report?.loaded !== undefined);
  const allowed = account && (await mayGuard(client, namespace, { home, account }));
  if (allowed === null) unchecked.add(namespace);
  if (allowed === false) return { ...UNKNOWN, lacksRights: true, problems: [rightsProblem(namespace, home)] };
  return report ? fromReport(report, home, installed) : UNKNOWN;
}

function fromReport(report: SelfReport, home: string, { config, invalid }: InstalledConfig): Running {
  const { loaded, polluted = 0 } = report;
  const current = config ? config.digest === loaded?.digest : invalid ? false : null;
  const pending = loaded && config && !current ? [pendingConfigProblem(home)] : [];
  return {
    loaded: loaded ? { ...loaded, current } : null,
    polluted,
    problems: [...reportedProblems(home, report), ...pending],
  };
}

/** Undefined if the guard may run under any account, as one outside the cluster does. */
async function accountOf(
  home: string,
  installations: Installations,
  isInstalled: boolean,
): Promise<string | undefined> {
  const deployment = found(await installations.of(home).get('deployment'));
  const named = textAt(deployment, ['spec', 'template', 'spec', 'serviceAccountName']);
  if (named || !isInstalled) return named;
  const query = { ...SERVICE_ACCOUNTS, metadataOnly: true };
  return (await installations.reader.get({ ...query, namespace: home, name: GUARD_NAME })) && GUARD_NAME;
}

/** Whether the account may read the pause, without which a guard does nothing. Null if the user may not ask. */
async function mayGuard(
  client: Client,
  namespace: string,
  { home, account }: { home: string; account: string },
): Promise<boolean | null> {
  const spec = {
    user: `system:serviceaccount:${home}:${account}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${home}`, 'system:authenticated'],
    resourceAttributes: { namespace, verb: 'list', resource: CONFIG_MAPS.plural, name: CONTROL_NAME },
  };
  try {
    const review = await client.json({
      method: 'POST',
      path: `/apis/authorization.k8s.io/v1/namespaces/${namespace}/localsubjectaccessreviews`,
      body: { apiVersion: 'authorization.k8s.io/v1', kind: 'LocalSubjectAccessReview', spec },
    });
    return valueAt(review, ['status', 'allowed']) === true;
  } catch (error) {
    // "kubectl proxy" and other read-only gateways refuse a POST with 405.
    if (hasStatus(error, 403, 405)) return null;
    throw error;
  }
}
