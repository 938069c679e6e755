import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discover, discoverApplications, requireReadyServer } from '../../kube/discovery.ts';
import type { Resource } from '../../kube/resource.ts';
import { whyNotGuardable } from '../../objects/kinds.ts';
import { SECOND } from '../../time.ts';

const GONE_AFTER = 10 * SECOND;

export class AbsentKind extends UserError {}

export interface Discovery {
  readonly guardable: (spelling: string) => Promise<Resource>;
  readonly applications: () => Promise<Resource | undefined>;
}

// Shorter than the second for which a write may rest on what was read.
const REUSE_FOR = 500;

/** Many namespaces all ask the same questions, so they share the answers for a moment. */
export function discoveryFor(client: Client): Discovery {
  const reuseFor = client.shared ? REUSE_FOR : 0;
  const answers = new Map<string, { at: number; answer: Promise<unknown> }>();
  const reused = <T>(question: string, ask: () => Promise<T>): Promise<T> => {
    const at = performance.now();
    if (at - (answers.get(question)?.at ?? -Infinity) >= reuseFor)
      answers.set(question, { at, answer: ask() });
    return answers.get(question)?.answer as Promise<T>;
  };
  const applications = applicationDiscovery(client);
  return {
    guardable: (spelling) => reused(`kind ${spelling}`, () => guardable(client, spelling)),
    applications: () => reused('applications', applications),
  };
}

async function guardable(client: Client, spelling: string): Promise<Resource> {
  const resource = await discover(client, spelling);
  if (!resource)
    throw new AbsentKind(
      `the cluster has no kind "${spelling}". Install its CRD, or take it out of "kinds".`,
    );
  const refusal = whyNotGuardable(resource);
  if (refusal) throw new UserError(refusal);
  return resource;
}

/** Without the CRD every member loses its keys, so one 404 is not enough: a starting API server gives those too. */
function applicationDiscovery(client: Client): () => Promise<Resource | undefined> {
  let crd: 'unknown' | 'served' | 'absent' = 'unknown';
  let missedAt: number | undefined;
  return async () => {
    let resource = await discoverApplications(client);
    if (!resource && crd !== 'absent')
      resource = await requireReadyServer(client).then(() => discoverApplications(client));
    missedAt = resource ? undefined : (missedAt ?? performance.now());
    if (crd === 'served' && missedAt !== undefined && performance.now() - missedAt < GONE_AFTER) {
      throw new UserError(
        `the cluster has stopped listing their CRD. If that lasts ${GONE_AFTER / SECOND} s, no object counts as a member.`,
      );
    }
    crd = resource ? 'served' : 'absent';
    return resource;
  };
}
