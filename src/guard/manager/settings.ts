import { difference, isEqual } from 'es-toolkit';
import type { Logger } from 'pino';
import {
  distinctUntilChanged,
  distinctUntilKeyChanged,
  filter,
  ignoreElements,
  map,
  merge,
  mergeAll,
  mergeMap,
  of,
  share,
  skipWhile,
  startWith,
  switchMap,
  tap,
  timer,
  type Observable,
} from 'rxjs';
import type { Destination } from '../reporting/alerts/receivers.ts';
import { configTextIn, type Reload } from '../../config/file.ts';
import type { Connection } from '../../kube/client.ts';
import { namespaceFlagsIn, type NamespaceChoice } from '../../kube/namespaces.ts';
import { GUARD_NAME, type KubeObject } from '../../objects/objects.ts';
import { compilePatterns } from '../../objects/patterns.ts';
import { shortList } from '../../text/phrases.ts';
import { configMapInformer } from '../../state/configmaps.ts';
import type { Config } from '../../config/schema.ts';
import { configWarnings } from '../../config/warnings.ts';
import { CONFIG_SCOPE, status, type Report, type Status } from '../outcomes/outcome.ts';
import { MINUTE } from '../../time.ts';
import type { Process } from './namespaces.ts';

export interface Settings {
  readonly config: Config;
  readonly destinations: readonly Destination[];
}

/** The manifests note here the flag that chooses the namespaces. */
const CHOICE_ANNOTATION = `${GUARD_NAME}/namespaces`;
// An upgrade to a guard of its home alone takes the annotation off. So does "kubectl replace", and then the pod stays.
const UPGRADE_TAKES = 5 * MINUTE;

interface OwnConfigMap {
  readonly text$: Observable<string | undefined>;
  /** Patterns of the namespaces that a pod from the same upgrade may no longer guard. */
  readonly dropped$: Observable<readonly string[]>;
}

/** The file still works without this watch, so a broken one is no alert. */
export function watchOwnConfigMap(
  connection: Connection,
  own: NamespaceChoice | undefined,
  logger: Logger,
): OwnConfigMap {
  const home = connection.namespace;
  const read = (configMap: KubeObject): { text?: string; flag?: string } => ({
    text: configTextIn(configMap),
    flag: configMap.metadata.annotations?.[CHOICE_ANNOTATION],
  });
  const items$ = configMapInformer(connection, GUARD_NAME, read)
    .watch()
    .pipe(
      distinctUntilChanged((one, other) => !one.items && !other.items),
      tap(({ problem }) => {
        if (problem)
          logger.warn(
            { event: 'config-unwatched' },
            `A new configuration will arrive only when the kubelet updates the file: ${problem}`,
          );
      }),
      map(({ items = [] }) => items),
      share(),
    );
  return {
    text$: items$.pipe(map(([item]) => item?.text)),
    dropped$: items$.pipe(
      mergeAll(),
      skipWhile(({ flag }) => !flag),
      distinctUntilKeyChanged('flag'),
      switchMap(({ flag }) => {
        const dropped = droppedBy(flag || `--namespaces=${home}`, own ?? { names: [home] });
        return flag
          ? of(dropped)
          : timer(UPGRADE_TAKES).pipe(
              map(() => []),
              startWith(dropped),
            );
      }),
    ),
  };
}

function droppedBy(flag: string, own: NamespaceChoice): string[] {
  const { names = [], selectorText } = namespaceFlagsIn([flag]);
  if ('selector' in own) return selectorText === own.text ? [] : ['*'];
  return difference(own.names, names);
}

/** An upgrade's configuration arrives at once, and its namespaces only with new pods. It is not for those dropped. */
function auditing(config: Config, dropped: readonly string[]): Config {
  if (dropped.length === 0) return config;
  const auditNamespaces = compilePatterns([...(config.auditNamespaces?.sources ?? []), ...dropped]);
  return { ...config, auditNamespaces };
}

export interface SettingsSources extends Pick<OwnConfigMap, 'dropped$'> {
  readonly settings: Settings;
  readonly reloads$: Observable<Reload<Settings>>;
}

/** Puts the first settings in force, and then each reload that is valid. */
export function followSettings(
  { settings, reloads$, dropped$ }: SettingsSources,
  { config$, logger, metrics, alerts }: Process,
): Observable<Status> {
  const adopt = ({ config, destinations }: Settings): void => {
    for (const warning of configWarnings(config, Date.now()))
      logger.warn({ event: 'config-warning' }, warning);
    for (const { label } of destinations) metrics.expectReceiver(label);
    alerts.configure(destinations);
  };
  adopt(settings);
  let [loaded, dropped] = [settings.config, [] as readonly string[]];
  const putInForce = (reloaded: Settings): void => {
    const { mode } = reloaded.config;
    adopt(reloaded);
    config$.next(auditing((loaded = reloaded.config), dropped));
    logger.info({ event: 'config-reloaded', mode }, `Reloaded the configuration, in ${mode} mode.`);
  };
  const leaving$ = dropped$.pipe(
    filter((patterns) => !isEqual(patterns, dropped)),
    tap((patterns) => {
      config$.next(auditing(loaded, (dropped = patterns)));
      if (patterns.length > 0)
        logger.warn(
          { event: 'namespaces-changed' },
          `This pod's flag differs from the ConfigMap's annotation ${CHOICE_ANNOTATION}, as it does during an upgrade. Until they agree, it only audits: ${shortList(patterns)}.`,
        );
    }),
    ignoreElements(),
  );
  return merge(leaving$, reloads$).pipe(
    tap((reload) => metrics.countReload('refused' in reload ? 'refused' : 'accepted')),
    mergeMap((reload) =>
      'refused' in reload
        ? of([refusalReport(reload.refused)])
        : // The receivers that heard of a refusal hear of its end before they are replaced.
          of([]).pipe(tap({ complete: () => putInForce(reload.config) })),
    ),
    map((reports) => status(CONFIG_SCOPE, reports)),
  );
}

function refusalReport(problem: string): Report<'config-refused'> {
  return {
    type: 'config-refused',
    summary: `The guard refused the new configuration, and still uses the last valid one: ${problem}`,
    next: 'Fix it before the pod restarts, since a new pod does not have the last valid one. To test it: annotation-guard check -c FILE. An environment variable is the exception: add it to the Secret, then restart the pods.',
  };
}
