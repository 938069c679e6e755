/** The exported policies that a cluster has in force. */
import { attempt, isEqual, memoize, pick } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import { resolveKinds } from '../../guard/export/kinds.ts';
import { ADMISSION_GROUP, compile, NAMESPACE_LABEL, policyName } from '../../guard/export/policy.ts';
import type { Client } from '../../kube/client.ts';
import { Forbidden } from '../../kube/errors.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { fromLabelSelector, selects } from '../../objects/selector.ts';
import type { Installations } from './installation.ts';

const POLICIES = { group: ADMISSION_GROUP, kind: 'MutatingAdmissionPolicy' };
const BINDINGS = { group: ADMISSION_GROUP, kind: 'MutatingAdmissionPolicyBinding' };

export interface InstalledPolicy {
  readonly name: string;
  /** The namespace that `export` was given with -n. */
  readonly home: string;
  readonly bindings: readonly string[];
  readonly object: KubeObject;
}

/** A selector on labels that the user may not read is taken to match. */
export async function policiesOn(
  namespace: string,
  installations: Installations,
): Promise<InstalledPolicy[] | Forbidden> {
  const { reader } = installations;
  const [policies, allBindings] = await Promise.all([reader.list(POLICIES), reader.list(BINDINGS)]);
  if (policies instanceof Forbidden) return policies;
  if (allBindings instanceof Forbidden) return allBindings;
  const exported = policies.filter(isExported);
  const labels = exported.length > 0 ? await installations.of(namespace).labels() : undefined;
  const covers = (object: KubeObject, field: string): boolean => {
    const selector = fromLabelSelector(valueAt(object, ['spec', field, 'namespaceSelector']));
    const decidable = selector.filter(({ key }) => labels ?? key === NAMESPACE_LABEL);
    return selects(decidable, { ...labels, [NAMESPACE_LABEL]: namespace });
  };
  return exported.flatMap((object) => {
    const { name } = object.metadata;
    const bindings = allBindings
      .filter((each) => textAt(each, ['spec', 'policyName']) === name && covers(each, 'matchResources'))
      .map(({ metadata }) => metadata.name);
    const inForce = bindings.length > 0 && covers(object, 'matchConstraints');
    return inForce ? { name, home: homeOf(object), bindings, object } : [];
  });
}

/** Whether `export` would print the same rules today. A configuration that it refuses matches no policy. */
export type PolicyCheck = (policy: InstalledPolicy, config: Config) => Promise<boolean>;

export function policyCheck(client: Client, now: number): PolicyCheck {
  const kindsOf = memoize((config: Config) =>
    resolveKinds(config, () => client).catch((error: unknown) => {
      if (error instanceof UserError) return [];
      throw error;
    }),
  );
  return async ({ home, object }, config) => {
    const kinds = await kindsOf(config);
    const [, expected] = attempt(() => compile({ config, kinds, home, now }));
    return isEqual(expected, {
      resourceRules: valueAt(object, ['spec', 'matchConstraints', 'resourceRules']),
      ...pick(object.spec as Record<string, unknown>, ['variables', 'mutations']),
    });
  };
}

function homeOf({ metadata }: KubeObject): string {
  return metadata.name.slice(policyName('').length);
}

function isExported(object: KubeObject): boolean {
  return isNamespaceName(homeOf(object)) && object.metadata.name === policyName(homeOf(object));
}
