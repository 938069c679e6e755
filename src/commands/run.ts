import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { EMPTY, fromEvent, map, merge, shareReplay, timer } from 'rxjs';
import { destinationsOf } from '../guard/reporting/alerts/receivers.ts';
import { configReloads, readConfigText } from '../config/file.ts';
import { fingerprintOf } from '../config/parse.ts';
import { messageOf, UserError } from '../errors.ts';
import { connect } from '../kube/client.ts';
import type { ClusterOptions } from '../kube/kubeconfig.ts';
import type { Address, WebhookOptions } from '../guard/manager/listen.ts';
import { runManager } from '../guard/manager/manager.ts';
import { watchOwnConfigMap, type Settings } from '../guard/manager/settings.ts';
import { Log, type LogFormat } from '../guard/reporting/log.ts';
import { setInvocation } from '../text/commands.ts';
import { printable } from '../text/escape.ts';
import { SECOND } from '../time.ts';
import { configFrom } from './common/configuration.ts';
import { namespaceChoice, withNamespaceChoice, type NamespaceOptions } from './common/namespaces.ts';
import { examples, parseAddress, withCluster, withConfig } from './common/options.ts';
import { VERSION } from './common/version.ts';

interface RunOptions extends ClusterOptions, NamespaceOptions {
  readonly config?: string;
  readonly watchConfigMap?: boolean;
  readonly dryRun?: boolean;
  readonly alerts: boolean;
  readonly listen?: Address;
  readonly leaderElect?: boolean;
  readonly webhookListen?: Address;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsClientCa?: string;
  readonly logFormat?: LogFormat;
}

export function command(): Command {
  return withConfig(withNamespaceChoice(withCluster(new Command('run'))))
    .description('run the controller')
    .option(
      '--watch-config-map',
      '-c is a mount of the ConfigMap annotation-guard: take its edits from the API server, without waiting for the kubelet',
    )
    .option('--dry-run', 'force audit mode, store no state, take no Lease, and mark alerts as a dry run')
    .option('--no-alerts', 'send no alerts and no Events')
    .option('--listen <host:port>', 'serve /healthz, /readyz and /metrics', parseAddress)
    .option('--leader-elect', 'write only while holding the Lease, so that several replicas can run')
    .option('--webhook-listen <host:port>', 'serve the admission webhook at /mutate', parseAddress)
    .option('--tls-cert <file>', "the webhook's certificate, in PEM")
    .option('--tls-key <file>', "the webhook's private key, in PEM")
    .option('--tls-client-ca <file>', 'accept only clients with a certificate from this CA')
    .addOption(
      new Option('--log-format <format>', 'default: pretty on a terminal, else json').choices([
        'json',
        'pretty',
      ]),
    )
    .addHelpText(
      'after',
      examples(
        'annotation-guard run -n shop --dry-run --no-alerts',
        'annotation-guard run -c guard.yaml --listen :8080 --leader-elect',
        'annotation-guard run -n platform --namespaces shop,billing',
        'annotation-guard run --webhook-listen :8443 --tls-cert tls.crt --tls-key tls.key',
      ),
    )
    .action(run);
}

async function run(options: RunOptions): Promise<void> {
  const signals = (['SIGTERM', 'SIGINT'] as const).map((name) =>
    fromEvent(process, name).pipe(map(() => name)),
  );
  const stop$ = merge(...signals).pipe(shareReplay(1));
  const { config: path, dryRun = false, leaderElect = false } = options;
  const file = reloadableFile(options);
  setAlertCommands(options);
  const namespaces = namespaceChoice(options);
  const shared = namespaces !== undefined;
  const load = (text: string): Settings => {
    const config = configFrom(text, path);
    const destinations = options.alerts ? destinationsOf(config.alerts, process.env) : [];
    const tag = shared ? { ...config.tag, shared } : config.tag;
    // Only an installed guard has a ConfigMap to compare with. Any other stores nothing until it must.
    const installed =
      (options.watchConfigMap || shared) && fingerprintOf(path === undefined ? undefined : text);
    return { config: { ...config, ...installed, tag, mode: dryRun ? 'audit' : config.mode }, destinations };
  };
  const text = path === undefined ? '' : await readConfigText(path);
  const log = new Log(
    process.stdout.prependListener('error', abandon),
    options.logFormat ?? (process.stdout.isTTY ? 'pretty' : 'json'),
    { showsNamespaces: shared },
  );

  try {
    if (dryRun && leaderElect)
      log.logger.info(
        { event: 'election-skipped' },
        'A dry run ignores --leader-elect, so that the real guard keeps the Lease.',
      );
    const [settings, webhook] = [load(text), webhookOptions(options)];
    const connection = connect(options, process.env, shared ? 'shared guard' : 'guard');
    const { text$, dropped$ } = options.watchConfigMap
      ? watchOwnConfigMap(connection, namespaces, log.logger)
      : { text$: EMPTY, dropped$: EMPTY };
    await runManager({
      settings,
      webhook,
      connection,
      namespaces,
      reloads$: file === undefined ? EMPTY : configReloads(file, text, load, text$),
      dropped$,
      stop$,
      dryRun,
      leaderElect: leaderElect && !dryRun,
      writesEvents: options.alerts,
      probes: options.listen,
      version: VERSION,
      log,
    });
  } catch (error) {
    console.error(error instanceof UserError ? `error: ${printable(error.message)}` : error);
    process.exitCode = 2;
  }
  await log.flush(timer(SECOND));
  // Kept-alive connections and servers would hold the process open.
  process.exit();
}

function setAlertCommands({ context, config: path, dryRun }: RunOptions): void {
  // The guard's own account may not pause or undo, so its alerts name at most the cluster.
  setInvocation({ cluster: context ? ['--context', context] : [] });
  // Whoever reads an alert is in another folder. In a pod, the file is the installed configuration.
  if (path !== undefined && path !== '-')
    setInvocation({
      config: process.env.KUBERNETES_SERVICE_HOST && !dryRun ? ['--installed'] : ['-c', resolve(path)],
    });
}

function reloadableFile({ config, watchConfigMap }: RunOptions): string | undefined {
  if (config !== undefined && config !== '-') return config;
  if (!watchConfigMap) return undefined;
  throw new UserError('--watch-config-map needs the mounted file too. Name it with -c.');
}

/** A value that cannot be logged must not be removed. */
function abandon(error: Error): never {
  console.error(`error: cannot write the log, so the guard stops: ${messageOf(error)}`);
  process.exit(2);
}

function webhookOptions({
  webhookListen,
  tlsCert,
  tlsKey,
  tlsClientCa,
}: RunOptions): WebhookOptions | undefined {
  if (webhookListen && tlsCert && tlsKey) {
    return { address: webhookListen, files: { cert: tlsCert, key: tlsKey, clientCa: tlsClientCa } };
  }
  if (!(webhookListen ?? tlsCert ?? tlsKey ?? tlsClientCa)) return undefined;
  throw new UserError(
    'the webhook needs --webhook-listen, --tls-cert and --tls-key together. Give all three.',
  );
}
