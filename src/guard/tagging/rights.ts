/** What the settings under `tag` need the right to read and to write. */
import { CONFIG_MAPS } from '../../kube/resource.ts';
import type { TagTargets } from '../../tools/fixes.ts';

interface TaggedResource {
  /** Its key under `tag`. */
  readonly owner: string;
  readonly group: string;
  readonly plural: string;
  /** Present for one object in the operator's namespace. The guard also lists the pods there, to see a restart. */
  readonly only?: { readonly namespace: string; readonly name: string };
}

const KAFKAS = { group: 'kafka.strimzi.io', plural: 'kafkas' };
const OPERATOR_CONFIGURATIONS = { group: 'acid.zalan.do', plural: 'operatorconfigurations' };

export function taggedResources({ strimzi, zalando }: TagTargets): TaggedResource[] {
  const configuration = zalando?.kind === 'ConfigMap' ? CONFIG_MAPS : OPERATOR_CONFIGURATIONS;
  return [
    ...(strimzi ? [{ owner: 'strimzi', ...KAFKAS }] : []),
    ...(zalando ? [{ owner: 'zalando', ...configuration, only: zalando }] : []),
  ];
}
