/** A shared guard leaves a namespace that has the ConfigMap of a guard. This notices when that is all it has. */
import { endWith, exhaustMap, filter, map, pairwise, takeUntil, timer, type Observable } from 'rxjs';
import type { Connection } from '../../kube/client.ts';
import type { Leadership } from '../../kube/election.ts';
import { Forbidden } from '../../kube/errors.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { DEPLOYMENTS, LEASES } from '../../kube/resource.ts';
import { GUARD_NAME, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { configMapsOf } from '../../state/configmaps.ts';
import { HOME_ANNOTATION, STATE_NAME } from '../../state/format.ts';
import { MINUTE, SECOND } from '../../time.ts';
import { trackConditions } from '../outcomes/conditions.ts';
import { status, type Outcome, type Report } from '../outcomes/outcome.ts';
import { GUARD_SELECTOR, handBackCommand } from '../outcomes/reports.ts';

// Two looks must agree, which gives a guard that is being installed or restarted time to become ready.
const FIRST_LOOK_AFTER = 10 * SECOND;
const LOOK_EVERY = 20 * SECOND;
// A Lease lasts 15 s. The rest allows for clocks that differ.
const RENEWED_WITHIN = MINUTE;

export function watchLeftNamespace(
  connection: Connection,
  home: string,
  leadership: Leadership,
  end$: Observable<unknown>,
): Observable<Outcome> {
  const { namespace } = connection;
  const report: Report<'unguarded'> = {
    type: 'unguarded',
    summary: `Nothing guards "${namespace}". The guard in "${home}" has left it because it has the ConfigMap ${GUARD_NAME}, and no guard of its own is running.`,
    next: `If it should have its own guard, look at that guard's pods. Otherwise: ${handBackCommand(namespace)}`,
  };
  const look = async (): Promise<boolean> =>
    leadership.isLeading() && (await seemsUnguarded(connection, home)) && !(await hasOtherGuard(connection));
  return timer(FIRST_LOOK_AFTER, LOOK_EVERY).pipe(
    exhaustMap(() => look().catch(() => undefined)),
    filter((unguarded) => unguarded !== undefined),
    pairwise(),
    map((looks) => looks.every(Boolean)),
    takeUntil(end$),
    endWith(false),
    map((unguarded) => status('namespace', unguarded ? [report] : [])),
    trackConditions(),
  );
}

/** A missing Deployment shows nothing, since a guard can run under another name or outside the cluster. */
async function seemsUnguarded(connection: Connection, home: string): Promise<boolean> {
  const { client, namespace } = connection;
  const deployment = await ifAllowed(new ResourceClient(client, DEPLOYMENTS, namespace).get(GUARD_NAME));
  if (deployment) return !isReady(deployment);
  // A guard that follows the ConfigMap stores its state at the start, and takes this annotation off.
  const state = await configMapsOf(connection).get(STATE_NAME, { metadataOnly: true });
  return !state || state.metadata.annotations?.[HOME_ANNOTATION] === home;
}

async function hasOtherGuard({ client, namespace }: Connection): Promise<boolean> {
  const lease = await ifAllowed(new ResourceClient(client, LEASES, namespace).get(GUARD_NAME));
  if (Date.now() - Date.parse(textAt(lease, ['spec', 'renewTime']) ?? '') < RENEWED_WITHIN) return true;
  // The Role allows this only where Deployments are a guarded kind.
  const labelled = new ResourceClient(client, DEPLOYMENTS, namespace).list({ labelSelector: GUARD_SELECTOR });
  return (await ifAllowed(labelled))?.some(isReady) ?? false;
}

function isReady(deployment: KubeObject): boolean {
  return Boolean(valueAt(deployment, ['status', 'readyReplicas']));
}

function ifAllowed<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => {
    if (error instanceof Forbidden) return undefined;
    throw error;
  });
}
