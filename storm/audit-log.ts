/** The API server's own record of who did what. */
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

const WRITES = ['create', 'update', 'patch', 'delete', 'deletecollection'];

/** Every write with both bodies, and every request of a ServiceAccount. */
export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    { level: 'Metadata', verbs: WRITES, resources: [{ resources: ['events', 'serviceaccounts/token'] }] },
    { level: 'RequestResponse', verbs: WRITES },
    { level: 'Metadata', userGroups: ['system:serviceaccounts'] },
  ],
};

function toRequest({ verb, user, userAgent, objectRef, requestURI, responseStatus, ...entry }) {
  const query = new URL(requestURI, 'https://server').searchParams;
  const accepted = responseStatus?.code < 300;
  return {
    verb,
    isWrite: WRITES.includes(verb),
    byGuard: user.username?.endsWith(':annotation-guard') ?? false,
    replica: userAgent?.split('/')[1],
    resource: objectRef?.resource,
    namespace: objectRef?.namespace,
    name: objectRef?.name,
    fieldManager: query.get('fieldManager'),
    dryRun: query.has('dryRun'),
    accepted,
    stored: accepted && WRITES.includes(verb) && !query.has('dryRun'),
    received: Date.parse(entry.requestReceivedTimestamp),
    answered: Date.parse(entry.stageTimestamp),
    body: entry.requestObject,
    result: entry.responseObject,
  };
}

/** The requests in the order in which they arrived. */
export async function readAuditLog(path: string, fromByte = 0) {
  const requests = [];
  for await (const line of createInterface({ input: createReadStream(path, { start: fromByte }) })) {
    try {
      requests.push(toRequest(JSON.parse(line)));
    } catch (error) {
      // A killed server leaves half a line.
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  return requests.sort((one, other) => one.received - other.received);
}
