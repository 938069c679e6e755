/** What the commands say about exported policies. */
import { mapAsync, uniq } from 'es-toolkit';
import { InstalledPolicies, type InstalledPolicy } from '../../guard/export/installed.ts';
import { takeOffCommand } from '../../guard/export/policy.ts';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { InstalledConfigs } from '../../sources/guards/configs.ts';
import { NAMESPACES_AT_ONCE } from '../../sources/guards/coverage.ts';
import { found, type GuardObjects } from '../../sources/guards/objects.ts';
import { rankOf, type Problem } from '../../sources/guards/problems.ts';
import type { NamespaceStatus } from '../../sources/guards/status.ts';
import { GUARD_NAME } from '../../objects/objects.ts';
import { shellCommand } from '../../text/escape.ts';

export class PolicyReports {
  private readonly installed: InstalledPolicies;

  constructor(private readonly objects: GuardObjects) {
    this.installed = new InstalledPolicies(objects.client);
  }

  /** `given` is the configuration to compare with, in place of the installed one. */
  async addTo(
    status: NamespaceStatus,
    configs: InstalledConfigs,
    given: Config | undefined,
    now: number,
  ): Promise<NamespaceStatus> {
    const covering = await this.covering(status.namespace);
    if (covering === 'forbidden') return { ...status, policies: null };
    const compared = await mapAsync(covering, async (policy) => {
      const config = given ?? (await configs.atHome(status.home ?? policy.home)).config;
      return { policy, matches: config ? await this.installed.matches(policy, config, now) : null };
    });
    const outdated = compared
      .filter(({ matches }) => matches === false)
      .map(({ policy }) => problemOf(policy));
    return {
      ...status,
      policies: compared.map(({ policy, matches }) => ({ name: policy.name, matches })),
      problems: [...status.problems, ...outdated].sort((one, other) => rankOf(one) - rankOf(other)),
    };
  }

  covering(namespace: string): Promise<InstalledPolicy[] | 'forbidden'> {
    return this.installed.covering(
      namespace,
      async () => found(await this.objects.get('namespace', namespace))?.metadata.labels,
    );
  }
}

/** Warns of each installed policy that goes on in these namespaces, although the command has stored `ignored`. */
export async function policyNotes(
  objects: GuardObjects,
  namespaces: readonly string[],
  ignored: 'a pause' | 'an exemption',
): Promise<string[]> {
  const reports = new PolicyReports(objects);
  const lookUp = (namespace: string): ReturnType<typeof reports.covering> =>
    reports.covering(namespace).catch((error: unknown) => {
      // A read that fails must not fail a command whose write is already stored.
      if (error instanceof UserError) return 'forbidden';
      throw error;
    });
  const policies = (await mapAsync(namespaces, lookUp, { concurrency: NAMESPACES_AT_ONCE })).flat();
  const notes = policies.map((policy) =>
    policy === 'forbidden'
      ? `A policy from "annotation-guard export" ignores ${ignored}, and the policies could not be read. If one is installed, ask an administrator to delete its binding.`
      : `The policy ${policy.name} ignores ${ignored}, and still takes keys out of writes. To stop it in all of its namespaces: ${takeOffCommand(...policy.bindings)}`,
  );
  return uniq(notes);
}

function problemOf({ name, home, bindings }: InstalledPolicy): Problem {
  return {
    type: 'policy-outdated',
    summary: `The policy ${name} no longer matches the configuration, so it may take out keys that the guard would keep. To disable it: ${takeOffCommand(...bindings)}`,
    next: `Export it again, with the same flags as before: ${shellCommand(GUARD_NAME, 'export', '-n', home, '-c', 'FILE')} | kubectl apply -f -`,
  };
}
