/** The exported policies that a cluster has in force. */
import { attempt, isEqual, memoize, once, pick } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { Client } from '../../kube/client.ts';
import { discover } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Resource } from '../../kube/resource.ts';
import { textAt, valueAt, type KubeObject, type StringMap } from '../../objects/objects.ts';
import { fromLabelSelector, selects } from '../../objects/selector.ts';
import { resolveKinds } from './kinds.ts';
import { ADMISSION_GROUP, API_VERSIONS, compile, NAMESPACE_LABEL, policyName } from './policy.ts';

export interface InstalledPolicy {
  readonly name: string;
  /** The namespace that `export` was given with -n. */
  readonly home: string;
  readonly bindings: readonly string[];
  readonly object: KubeObject;
}

export async function discoverPolicies(client: Client): Promise<Resource | undefined> {
  const resource = await discover(client, `mutatingadmissionpolicies.${ADMISSION_GROUP}`);
  return resource && API_VERSIONS.includes(resource.version) ? resource : undefined;
}

/** Reads them once, however many namespaces are asked about. */
export class InstalledPolicies {
  constructor(private readonly client: Client) {}

  /** `labels` gives the namespace's, or undefined if they may not be read. A selector is then taken to match. */
  async covering(
    namespace: string,
    labels: () => Promise<StringMap | undefined>,
  ): Promise<InstalledPolicy[] | 'forbidden'> {
    const listed = await this.list();
    if (listed === 'forbidden') return listed;
    if (listed.policies.length === 0) return [];
    const known = await labels();
    const covers = (object: KubeObject, field: string): boolean => {
      const selector = fromLabelSelector(valueAt(object, ['spec', field, 'namespaceSelector']));
      const decidable = selector.filter(({ key }) => known ?? key === NAMESPACE_LABEL);
      return selects(decidable, { ...known, [NAMESPACE_LABEL]: namespace });
    };
    return listed.policies.flatMap((object) => {
      const { name } = object.metadata;
      const bindings = listed.bindings
        .filter((each) => textAt(each, ['spec', 'policyName']) === name && covers(each, 'matchResources'))
        .map(({ metadata }) => metadata.name);
      const inForce = bindings.length > 0 && covers(object, 'matchConstraints');
      return inForce ? { name, home: homeOf(object), bindings, object } : [];
    });
  }

  /** Whether `export` would print the same rules today. A configuration that it refuses matches no policy. */
  async matches({ home, object }: InstalledPolicy, config: Config, now: number): Promise<boolean> {
    const kinds = await this.kindsOf(config).catch((error: unknown) => {
      if (error instanceof UserError) return [];
      throw error;
    });
    const [, expected] = attempt(() => compile({ config, kinds, home, now }));
    return isEqual(expected, {
      resourceRules: valueAt(object, ['spec', 'matchConstraints', 'resourceRules']),
      ...pick(object.spec as Record<string, unknown>, ['variables', 'mutations']),
    });
  }

  private readonly kindsOf = memoize((config: Config) => resolveKinds(config, () => this.client));

  private readonly list = once(
    async (): Promise<Record<'policies' | 'bindings', KubeObject[]> | 'forbidden'> => {
      const resource = await discoverPolicies(this.client);
      if (!resource) return { policies: [], bindings: [] };
      const binding = {
        ...resource,
        kind: `${resource.kind}Binding`,
        plural: 'mutatingadmissionpolicybindings',
      };
      const list = (each: Resource): Promise<KubeObject[]> =>
        new ResourceClient(this.client, each, undefined).list();
      try {
        const [policies, bindings] = await Promise.all([list(resource), list(binding)]);
        return { policies: policies.filter(isExported), bindings };
      } catch (error) {
        if (hasStatus(error, 403)) return 'forbidden';
        throw error;
      }
    },
  );
}

function homeOf({ metadata }: KubeObject): string {
  return metadata.name.slice(policyName('').length);
}

function isExported(object: KubeObject): boolean {
  return isNamespaceName(homeOf(object)) && object.metadata.name === policyName(homeOf(object));
}
