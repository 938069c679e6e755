/** The exported policies that a cluster has in force. */
import { attempt, isEqual, mapAsync, memoize, pick } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import { resolveKinds } from '../../guard/export/kinds.ts';
import { ADMISSION_GROUP, compile, NAMESPACE_LABEL, policyName } from '../../guard/export/policy.ts';
import type { Client } from '../../kube/client.ts';
import { isNamespaceName } from '../../kube/kubeconfig.ts';
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { fromLabelSelector, selects } from '../../objects/selector.ts';
import { found } from '../reader.ts';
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

export interface ComparedPolicy extends InstalledPolicy {
  /** Whether `export` would print the same rules today. Null without a configuration to compare it with. */
  readonly matches: boolean | null;
}

/** `home` is that of the namespace's guard. */
export type PolicyComparer = (namespace: string, home?: string) => Promise<ComparedPolicy[] | undefined>;

/** Undefined if the user may not read them. A selector on labels that the user may not read is taken to match. */
export async function policiesOn(
  namespace: string,
  installations: Installations,
): Promise<InstalledPolicy[] | undefined> {
  const { reader } = installations;
  const [policies, allBindings] = (await Promise.all([reader.list(POLICIES), reader.list(BINDINGS)])).map(
    found,
  );
  if (!policies || !allBindings) return undefined;
  const exported = policies.filter(isExported);
  if (exported.length === 0) return [];
  const labels = found(await installations.of(namespace).get('namespace'))?.metadata.labels;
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

/** Compares with `given`, or else with the installed configuration. One that `export` refuses matches no policy. */
export function policyComparer(
  installations: Installations,
  client: Client,
  given: Config | undefined,
  now: number,
): PolicyComparer {
  const kindsOf = memoize((config: Config) =>
    resolveKinds(config, () => client).catch((error: unknown) => {
      if (error instanceof UserError) return [];
      throw error;
    }),
  );
  const matches = async ({ home, object }: InstalledPolicy, config: Config): Promise<boolean> => {
    const kinds = await kindsOf(config);
    const [, expected] = attempt(() => compile({ config, kinds, home, now }));
    return isEqual(expected, {
      resourceRules: valueAt(object, ['spec', 'matchConstraints', 'resourceRules']),
      ...pick(object.spec as Record<string, unknown>, ['variables', 'mutations']),
    });
  };
  return async (namespace, home) => {
    const compare = async (policy: InstalledPolicy): Promise<ComparedPolicy> => {
      const config = given ?? (await installations.of(home ?? policy.home).homeConfig()).config;
      return { ...policy, matches: config ? await matches(policy, config) : null };
    };
    const policies = await policiesOn(namespace, installations);
    return policies && mapAsync(policies, compare);
  };
}

function homeOf({ metadata }: KubeObject): string {
  return metadata.name.slice(policyName('').length);
}

function isExported(object: KubeObject): boolean {
  return isNamespaceName(homeOf(object)) && object.metadata.name === policyName(homeOf(object));
}
