import { Command } from 'commander';
import { flatMapAsync, groupBy, isEqual, sortBy, sumBy } from 'es-toolkit';
import { UserError } from '../errors.ts';
import { GUARD_SELECTOR } from '../guard/outcomes/reports.ts';
import type { Client } from '../kube/client.ts';
import { Forbidden } from '../kube/errors.ts';
import { ResourceClient } from '../kube/resource-client.ts';
import { CONFIG_MAPS, LEASES, PODS, SERVICE_ACCOUNTS, type Resource } from '../kube/resource.ts';
import { GUARD_NAME, MANAGED_BY, type KubeObject } from '../objects/objects.ts';
import { renewalOf, serverTime } from '../sources/installation/facts.ts';
import {
  NAMESPACES_AT_ONCE,
  type Installation,
  type Installations,
} from '../sources/installation/installation.ts';
import { isOwnConfigMap } from '../state/configmaps.ts';
import { STATE_NAME } from '../state/format.ts';
import { shellCommand } from '../text/commands.ts';
import { count, shortList } from '../text/phrases.ts';
import { printNotes } from '../views/terminal/output.ts';
import {
  attemptEach,
  reportFailures,
  withNamespaces,
  type AcrossOptions,
  type Results,
} from './common/across.ts';
import { openCluster } from './common/installed.ts';
import { namespaceList } from './common/namespaces.ts';
import { examples, print } from './common/options.ts';
import { consented } from './common/question.ts';

interface CleanupOptions extends AcrossOptions {
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly assumeStopped?: boolean;
}

interface Leftover {
  readonly resource: Resource;
  readonly metadata: KubeObject['metadata'];
}

export function command(): Command {
  return withNamespaces(new Command('cleanup'))
    .description('delete the state, journal and Lease that an uninstalled guard has left')
    .option('--dry-run', 'list them, and delete nothing')
    .option('-y, --yes', 'do not ask first')
    .option('--assume-stopped', 'where it cannot tell, take it that no guard runs outside the cluster')
    .addHelpText(
      'after',
      `\nIt keeps the state of a guard that is installed. Exits 2 if you named such a
namespace, or if it cannot tell.
${examples('annotation-guard cleanup -A --dry-run', 'annotation-guard cleanup -n shop')}`,
    )
    .action(cleanup);
}

async function cleanup(options: CleanupOptions): Promise<void> {
  const results = await find(options);
  const kept = [...results.done].flatMap(([namespace, leftovers]) => (leftovers.length > 0 ? [] : namespace));
  if (kept.length > 0)
    printNotes([`The state stays in ${count(kept.length, 'namespace')} with a guard: ${shortList(kept)}.`]);
  reportFailures(results, 'clean up');
  const shown = new Map([...results.done].filter(([, leftovers]) => leftovers.length > 0));
  if (shown.size === 0) return print('Nothing to delete.');

  for (const [namespace, leftovers] of shown)
    print(
      `${namespace}  ${leftovers.map(({ resource, metadata }) => `${resource.kind}/${metadata.name}`).join(' ')}`,
    );
  print(
    `\nThese hold the removed values, the exemptions and any pause. Once they are deleted,\n"undo" can put nothing back from them, and "history" no longer lists the tags.`,
  );
  if (options.dryRun) return;
  const objects = sumBy([...shown.values()], (leftovers) => leftovers.length);
  const amount = `${count(objects, 'object')} in ${count(shown.size, 'namespace')}`;
  if (!options.yes && !(await consented(`Delete ${amount}?`))) {
    process.exitCode ??= 1;
    return print('Nothing was deleted.');
  }

  const deletions = await remove(shown, options);
  reportFailures(deletions, 'delete everything');
  if (deletions.failed.size === 0) print(`Deleted ${amount}.`);
}

/** What may go, by namespace. Under -A that is nothing where a guard is installed; a named namespace fails then. */
async function find(options: CleanupOptions): Promise<Results<string, Leftover[]>> {
  const { connection, installations } = openCluster(options);
  const named = options.namespaces ? namespaceList(options.namespaces) : [connection.namespace];
  const stored = await flatMapAsync<string | undefined, Leftover>(
    options.allNamespaces ? [undefined] : named,
    (namespace) => storedByGuards(connection.client, namespace),
    { concurrency: NAMESPACES_AT_ONCE },
  );
  const byNamespace = groupBy(stored, ({ metadata }) => metadata.namespace ?? '');
  const now = await serverTime(connection.client);
  return attemptEach('Looking for guards', Object.keys(byNamespace).sort(), async (namespace) => {
    const sign = await signOfGuard(namespace, installations, now);
    if (sign && options.allNamespaces) return [];
    if (sign) throw await stillInstalled(installations.of(namespace), sign);
    const leftovers = byNamespace[namespace] ?? [];
    const isOnlyLease = leftovers.every(({ resource }) => resource === LEASES);
    if (options.assumeStopped || isOnlyLease || (await wouldLeaveSign(installations.of(namespace))))
      return leftovers;
    throw new UserError(
      'cannot tell whether its guard still runs outside the cluster. If it does not, add --assume-stopped.',
    );
  });
}

async function stillInstalled(installation: Installation, sign: string): Promise<UserError> {
  const { by, home } = await installation.coverage();
  if (by !== 'released')
    return new UserError(
      `a guard is still installed: ${sign}. Uninstall it first, and wait 15 s for its Lease to lapse.`,
    );
  const own = ['-n', installation.namespace, '-l', `${MANAGED_BY}=${GUARD_NAME}`];
  return new UserError(
    `the guard that covered it is still installed in "${home}", and may cover it again. To delete its state and journal all the same: ${shellCommand('kubectl', 'delete', 'configmaps', ...own)}`,
  );
}

async function remove(
  shown: ReadonlyMap<string, Leftover[]>,
  options: CleanupOptions,
): Promise<Results<string, void>> {
  // A guard may have been installed while the question was open.
  const { done: fresh } = await find(options);
  if (![...shown].every(([namespace, leftovers]) => isEqual(leftovers, fresh.get(namespace))))
    throw new UserError(
      'something has changed since that list, so nothing was deleted. Run the command again.',
    );

  const { client } = openCluster(options).connection;
  return attemptEach('Deleting', [...shown.keys()], async (namespace) => {
    // The state goes last: it names the home, where a second try must look for the guard.
    const due = sortBy(shown.get(namespace) ?? [], [({ metadata }) => metadata.name === STATE_NAME]);
    for (const { resource, metadata } of due)
      await new ResourceClient(client, resource, namespace).delete(metadata);
  });
}

/** In one namespace, or in all. */
async function storedByGuards(client: Client, namespace?: string): Promise<Leftover[]> {
  const stored: Leftover[] = [];
  const configMaps = new ResourceClient(client, CONFIG_MAPS, namespace);
  for await (const { items } of configMaps.pages({ metadataOnly: true }))
    for (const { metadata } of items)
      if (isOwnConfigMap({ type: CONFIG_MAPS, name: metadata.name }))
        stored.push({ resource: CONFIG_MAPS, metadata });
  const leases = await new ResourceClient(client, LEASES, namespace).list({ name: GUARD_NAME });
  return [...stored, ...leases.map(({ metadata }) => ({ resource: LEASES, metadata }))];
}

/** It throws if the user may not read something that could show a guard. `now` is the API server's time. */
async function signOfGuard(namespace: string, all: Installations, now: number): Promise<string | undefined> {
  const installation = all.of(namespace);
  known(await installation.get('state'));
  const home = (await installation.notedHome()) ?? namespace;
  const sign = (await signIn(home, all, now)) ?? (await signIn(namespace, all, now));
  if (sign) return sign;

  // A shared guard inherits the state, and may not have noted its home there yet.
  known(await all.everywhere('deployment'));
  known(await installation.get('namespace'));
  const heir = await installation.choosingHome();
  return heir && `the guard in "${heir}" covers it`;
}

/**
 * Whether the last guard to store its state cannot run without a sign. A guard of one namespace reports what it has
 * loaded only if it follows its ConfigMap. Any other can be idle outside the cluster, unless it takes a Lease.
 */
async function wouldLeaveSign(installation: Installation): Promise<boolean> {
  const { loaded, elected } = (await installation.stored()).state.value?.guard ?? {};
  return elected ?? (loaded !== undefined && (await installation.notedHome()) === undefined);
}

async function signIn(namespace: string, all: Installations, now: number): Promise<string | undefined> {
  const has = (kind: string, name = GUARD_NAME): string => `"${namespace}" has the ${kind} ${name}`;
  if (known(await all.of(namespace).get('deployment'))) return has('Deployment');
  if (known(await all.of(namespace).get('config'))) return has('ConfigMap');
  // The account and the pods show a Deployment under another name, and a pod that has yet to store its state.
  if (known(await all.reader.get({ ...SERVICE_ACCOUNTS, namespace, name: GUARD_NAME })))
    return has('ServiceAccount');
  const pods = { ...PODS, namespace, labelSelector: GUARD_SELECTOR, metadataOnly: true };
  const [pod] = known(await all.reader.list(pods));
  if (pod) return has('Pod', pod.metadata.name);

  const lease = known(await all.of(namespace).get('lease'));
  const renewal = lease && renewalOf(lease, now);
  return renewal?.alive ? renewal.evidence : undefined;
}

function known<Answer>(answer: Answer | Forbidden): Answer {
  if (!(answer instanceof Forbidden)) return answer;
  throw new UserError(`cannot tell whether a guard is installed: ${answer.problem}. Ask for that right.`);
}
