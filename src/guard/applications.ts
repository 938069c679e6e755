import type { Connection } from '../kube/client.ts';
import { Collection } from '../kube/collection.ts';
import { discover, requireReadyServer } from '../kube/discovery.ts';
import { APPLICATION_GROUP } from '../policy/membership.ts';
import { UserError } from '../text/errors.ts';
import { SECOND } from '../text/time.ts';

const GONE_AFTER = 10 * SECOND;

export async function locateApplications(
  connection: Connection,
  namespace?: string,
): Promise<Collection | undefined> {
  const resource = await discover(connection.client, `applications.${APPLICATION_GROUP}`);
  return resource && new Collection(connection.client, resource, namespace);
}

/** Without the CRD every member loses its keys, so one 404 is not enough: a starting API server gives those too. */
export function carefulLocator(connection: Connection): () => Promise<Collection | undefined> {
  let crd: 'unknown' | 'served' | 'absent' = 'unknown';
  let missedAt: number | undefined;
  const locate = (): Promise<Collection | undefined> => locateApplications(connection, connection.namespace);
  return async () => {
    let collection = await locate();
    if (!collection && crd !== 'absent')
      collection = await requireReadyServer(connection.client).then(locate);
    missedAt = collection ? undefined : (missedAt ?? performance.now());
    if (crd === 'served' && missedAt !== undefined && performance.now() - missedAt < GONE_AFTER) {
      throw new UserError(
        `the cluster has stopped listing their CRD. If that lasts ${GONE_AFTER / SECOND} s, no object counts as a member.`,
      );
    }
    crd = collection ? 'served' : 'absent';
    return collection;
  };
}
