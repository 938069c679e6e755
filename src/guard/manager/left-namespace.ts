/** A shared guard leaves a namespace that has the ConfigMap of a guard. This notices when that is all it has. */
import { endWith, exhaustMap, filter, map, pairwise, takeUntil, timer, type Observable } from 'rxjs';
import type { Connection } from '../../kube/client.ts';
import { Forbidden } from '../../kube/errors.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { DEPLOYMENTS } from '../../kube/resource.ts';
import { GUARD_NAME, valueAt } from '../../objects/objects.ts';
import { configMapsOf } from '../../state/configmaps.ts';
import { HOME_ANNOTATION, STATE_NAME } from '../../state/format.ts';
import { SECOND } from '../../time.ts';
import { trackConditions } from '../outcomes/conditions.ts';
import { status, type Outcome, type Report } from '../outcomes/outcome.ts';
import { handBackCommand } from '../outcomes/reports.ts';

// Two looks must agree, which gives a guard that is being installed or restarted time to become ready.
const FIRST_LOOK_AFTER = 10 * SECOND;
const LOOK_EVERY = 20 * SECOND;

export function watchLeftNamespace(
  connection: Connection,
  { home, isLeading }: { home: string; isLeading: () => boolean },
  end$: Observable<unknown>,
): Observable<Outcome> {
  const look = async (): Promise<boolean | undefined> =>
    isLeading() && isUnguarded(connection, home).catch(() => undefined);
  return timer(FIRST_LOOK_AFTER, LOOK_EVERY).pipe(
    exhaustMap(look),
    filter((unguarded) => unguarded !== undefined),
    pairwise(),
    map((looks) => looks.every(Boolean)),
    takeUntil(end$),
    endWith(false),
    map((unguarded) => status('namespace', [unguarded ? reportFor(connection.namespace, home) : undefined])),
    trackConditions(),
  );
}

async function isUnguarded(connection: Connection, home: string): Promise<boolean> {
  const { client, namespace } = connection;
  try {
    const deployment = await new ResourceClient(client, DEPLOYMENTS, namespace).get(GUARD_NAME);
    return !valueAt(deployment, ['status', 'readyReplicas']);
  } catch (error) {
    if (!(error instanceof Forbidden)) throw error;
    // The Role of 0.1.0 lacks that right. A guard that takes a namespace over takes this annotation off.
    const state = await configMapsOf(connection).get(STATE_NAME, { metadataOnly: true });
    return state?.metadata.annotations?.[HOME_ANNOTATION] === home;
  }
}

function reportFor(namespace: string, home: string): Report<'unguarded'> {
  return {
    type: 'unguarded',
    summary: `Nothing guards "${namespace}". The guard in "${home}" has left it because it has the ConfigMap ${GUARD_NAME}, and no guard of its own is running.`,
    next: `If it should have its own guard, look at that guard's pods. Otherwise: ${handBackCommand(namespace)}`,
  };
}
