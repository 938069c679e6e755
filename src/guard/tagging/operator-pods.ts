import { messageOf } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { PODS } from '../../kube/resource.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { selects, type Selector } from '../../objects/selector.ts';

const NOT_FINISHED = { metadataOnly: true, fieldSelector: 'status.phase!=Failed,status.phase!=Succeeded' };

/** The pods of an operator that reads its configuration only when it starts. */
export class OperatorPods {
  /** Why a restart could not be seen, if that is so. */
  problem?: string;
  private pods: KubeObject['metadata'][] = [];
  /** Timestamps count whole seconds, so these tell an old pod from one that started in the second of the change. */
  private oldUids?: Set<string | undefined>;

  constructor(
    private readonly client: Client,
    private readonly namespace: string,
    private readonly selectors: readonly Selector[],
  ) {}

  async read(justChanged: boolean): Promise<void> {
    const { client, namespace, selectors } = this;
    this.pods = [];
    if (justChanged) this.oldUids = undefined;
    try {
      this.pods = (await new ResourceClient(client, PODS, namespace).list(NOT_FINISHED))
        .map(({ metadata }) => metadata)
        .filter(
          ({ labels = {}, deletionTimestamp }) =>
            !deletionTimestamp && selectors.some((each) => selects(each, labels)),
        );
      if (justChanged) this.oldUids = new Set(this.pods.map(({ uid }) => uid));
      this.problem =
        this.pods.length > 0 ? undefined : `no pod of the operator is in "${namespace}". Check "podSelector"`;
    } catch (error) {
      this.problem = `the guard cannot tell whether the operator has restarted: ${messageOf(error).replace(/\.$/, '')}`;
    }
  }

  /** All of them, since during a rollout the old pod still syncs, with the old configuration. */
  allStartedAfter(time: number): boolean {
    return (
      this.pods.length > 0 &&
      this.pods.every(({ uid, creationTimestamp = '' }) => {
        const started = Date.parse(creationTimestamp);
        return started > time || (started === time && this.oldUids?.has(uid) === false);
      })
    );
  }
}
