import { Command } from 'commander';
import { flatMapAsync, groupBy, isEqual, sortBy, sumBy } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { LEASES } from '../kube/resource.ts';
import { NAMESPACES_AT_ONCE } from '../sources/installation/installation.ts';
import { serverTime } from '../sources/installation/status.ts';
import { presenceIn, storedByGuards, type Leftover } from '../sources/leftovers.ts';
import { STATE_NAME } from '../state/format.ts';
import { count, shortList } from '../text/phrases.ts';
import { printNotes } from '../views/terminal/output.ts';
import { inEach, reportFailures, withNamespaces, type AcrossOptions, type Result } from './common/across.ts';
import { openCluster } from './common/installed.ts';
import { namespaceList } from './common/namespaces.ts';
import { examples, print } from './common/options.ts';
import { consented } from './common/question.ts';

interface CleanupOptions extends AcrossOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly assumeStopped?: boolean;
}

/** For one namespace: what may go, or the sign of the guard that still needs it. */
type Finding = Result<{ readonly leftovers: readonly Leftover[]; readonly installed?: string }>;

export function command(): Command {
  return withNamespaces(new Command('cleanup'))
    .description('delete the state, journal and Lease that an uninstalled guard has left')
    .option('--dry-run', 'list them, and delete nothing')
    .option('-y, --yes', 'do not ask first')
    .option('--assume-stopped', 'where no Lease can show it, take it that no guard runs outside the cluster')
    .addHelpText(
      'after',
      `\nIt keeps the state of a guard that is installed. Exits 2 if you named such a
namespace, or if it cannot tell.
${examples('annotation-guard cleanup -A --dry-run', 'annotation-guard cleanup -A', 'annotation-guard cleanup -n shop --assume-stopped')}`,
    )
    .action(cleanup);
}

async function cleanup(options: CleanupOptions): Promise<void> {
  const findings = await find(options);
  const kept = findings.flatMap(({ namespace, value }) => (value?.installed ? namespace : []));
  if (kept.length > 0)
    printNotes([`The state stays in ${count(kept.length, 'namespace')} with a guard: ${shortList(kept)}.`]);
  reportFailures(findings, 'clean up');
  const shown = findings.filter(({ value }) => value?.leftovers.length);
  if (shown.length === 0) return print('Nothing to delete.');

  for (const { namespace, value } of shown)
    print(
      `${namespace}  ${value?.leftovers.map(({ resource, metadata }) => `${resource.kind}/${metadata.name}`).join(' ')}`,
    );
  print(
    `\nThese hold the removed values, the exemptions and any pause. Once they are deleted,\n"undo" can put nothing back from them, and "history" no longer lists the tags.`,
  );
  if (options.dryRun) return;
  if (!options.yes && !(await consented(`Delete ${amountIn(shown)}?`))) return print('Nothing was deleted.');
  await remove(shown, options);
}

async function find(options: CleanupOptions): Promise<Finding[]> {
  const { connection, installations } = openCluster(options);
  const named = options.namespaces ? namespaceList(options.namespaces) : [connection.namespace];
  const stored = await flatMapAsync<string | undefined, Leftover>(
    options.allNamespaces ? [undefined] : named,
    (namespace) => storedByGuards(connection.client, namespace),
    { concurrency: NAMESPACES_AT_ONCE },
  );
  const byNamespace = new Map(Object.entries(groupBy(stored, ({ metadata }) => metadata.namespace ?? '')));
  const now = await serverTime(connection.client);
  return inEach(
    { connection, namespaces: [...byNamespace.keys()].sort(), several: true },
    async ({ namespace }) => {
      const presence = await presenceIn(namespace, installations, now);
      if (presence.guard === 'installed') {
        if (options.allNamespaces) return { leftovers: [], installed: presence.evidence };
        throw new UserError(`a guard is still installed: ${presence.evidence}. Uninstall it first.`);
      }
      if (presence.guard === 'unseen' && !options.assumeStopped)
        throw new UserError(
          `cannot tell whether a guard runs outside the cluster: ${presence.evidence}. If none does, add --assume-stopped.`,
        );
      return { leftovers: byNamespace.get(namespace) ?? [] };
    },
  );
}

/** The state names the home, whose Lease shows that the guard has stopped. They go last, so that a second try works. */
async function remove(shown: readonly Finding[], options: CleanupOptions): Promise<void> {
  // A guard may have been installed while the question was open.
  const fresh = new Map((await find(options)).map((each) => [each.namespace, each]));
  if (!shown.every((each) => isEqual(each, fresh.get(each.namespace))))
    throw new UserError(
      'something has changed since that list, so nothing was deleted. Run the command again.',
    );

  const { connection } = openCluster(options);
  const leftovers = new Map(shown.map(({ namespace, value }) => [namespace, value?.leftovers ?? []]));
  for (const leases of [false, true]) {
    const results = await inEach(
      { connection, namespaces: [...leftovers.keys()], several: true },
      async ({ client, namespace }) => {
        const due = (leftovers.get(namespace) ?? []).filter(
          ({ resource }) => (resource === LEASES) === leases,
        );
        for (const { resource, metadata } of sortBy(due, [(each) => each.metadata.name === STATE_NAME]))
          await new ResourceClient(client, resource, namespace).delete(metadata);
      },
    );
    if (results.some(({ error }) => error)) return reportFailures(results, 'delete everything');
  }
  print(`Deleted ${amountIn(shown)}.`);
}

function amountIn(findings: readonly Finding[]): string {
  const objects = sumBy(findings, ({ value }) => value?.leftovers.length ?? 0);
  return `${count(objects, 'object')} in ${count(findings.length, 'namespace')}`;
}
