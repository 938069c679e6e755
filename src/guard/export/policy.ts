/** A configuration as a MutatingAdmissionPolicy and its binding. */
import { sortBy, uniqBy } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { NamespaceChoice } from '../../kube/namespaces.ts';
import { BUILT_IN_KINDS } from '../../objects/kinds.ts';
import { GUARD_NAME, type KubeObject } from '../../objects/objects.ts';
import { shellCommand } from '../../text/commands.ts';
import { comment } from './cel.ts';
import { checkLimits } from './limits.ts';
import type { GuardedKind } from './objects.ts';
import { mutation, repairVariables } from './repair.ts';
import { checkExportable } from './support.ts';
import { isExported, verdictVariables } from './verdicts.ts';
import { placesOf, writeVariables } from './write.ts';

export const ADMISSION_GROUP = 'admissionregistration.k8s.io';
export const API_VERSIONS = ['v1', 'v1beta1'];
export const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

export interface Source {
  readonly config: Config;
  readonly kinds: readonly GuardedKind[];
  /** The namespace of the guard's ServiceAccount. */
  readonly home: string;
  readonly now: number;
}

/** All of a policy that follows from the configuration. */
export interface Compiled {
  readonly resourceRules: readonly object[];
  readonly variables: readonly { name: string; expression: string }[];
  readonly mutations: readonly object[];
}

export function policyName(home: string): string {
  return `${GUARD_NAME}.${home}`;
}

/** A policy without a binding does nothing. */
export function takeOffCommand(...bindings: string[]): string {
  return shellCommand('kubectl', 'delete', 'mutatingadmissionpolicybinding', ...bindings);
}

export function compile({ config, kinds: listed, home, now }: Source): Compiled {
  checkExportable(config);
  if (!config.rules.some(isExported))
    throw new UserError(
      `no rule is left that a policy could carry out. Add one with "action: remove". If an earlier export is installed, disable it: ${takeOffCommand(policyName(home))}`,
    );
  const kinds = sortBy(
    uniqBy(listed, ({ group, plural }) => `${plural}.${group}`),
    ['group', 'plural'],
  );
  const places = placesOf(kinds);
  const variables = [
    ...writeVariables(places, home, config.auditNamespaces),
    ...verdictVariables(config, kinds, places, now),
    ...repairVariables(places),
  ];
  checkLimits(variables);
  return {
    resourceRules: kinds.map(resourceRule),
    variables: variables.map(({ name, about, cel }) => ({ name, expression: `${comment(about)}\n${cel}` })),
    mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression: mutation(places) } }],
  };
}

function resourceRule({ group, plural }: GuardedKind): object {
  // The status subresource of a custom resource discards metadata. Those of the built-in kinds store it.
  const builtIn = BUILT_IN_KINDS.some((kind) => kind.group === group && kind.plural === plural);
  return {
    apiGroups: [group],
    apiVersions: ['*'],
    operations: ['UPDATE'],
    resources: builtIn ? [plural, `${plural}/status`] : [plural],
    scope: 'Namespaced',
  };
}

export function manifests(source: Source, namespaces: NamespaceChoice, version: string): KubeObject[] {
  const { resourceRules, variables, mutations } = compile(source);
  const apiVersion = `${ADMISSION_GROUP}/${version}`;
  const metadata = { name: policyName(source.home), labels: { 'app.kubernetes.io/name': GUARD_NAME } };
  const namespaceSelector = selectorFor(namespaces, source.config);
  const spec = {
    failurePolicy: 'Ignore',
    // IfNeeded would run it twice on every write: the API server counts even an empty patch as a change.
    reinvocationPolicy: 'Never',
    matchConstraints: { namespaceSelector, resourceRules },
    variables,
    mutations,
  };
  return [
    { apiVersion, kind: 'MutatingAdmissionPolicy', metadata, spec },
    {
      apiVersion,
      kind: 'MutatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, matchResources: { namespaceSelector } },
    },
  ];
}

function selectorFor(choice: NamespaceChoice, { auditNamespaces }: Config): object {
  if ('selector' in choice) {
    if (choice.selector.some(({ operator }) => operator === 'Gt' || operator === 'Lt'))
      throw new UserError(
        'the namespace selector of a policy cannot compare with < or >. Write KEY in (A,B).',
      );
    return { matchExpressions: choice.selector };
  }
  const values = choice.names.filter((name) => !auditNamespaces?.matches(name)).sort();
  if (values.length === 0)
    throw new UserError(
      '"auditNamespaces" matches every namespace that was named, and a policy can only enforce.',
    );
  return { matchExpressions: [{ key: NAMESPACE_LABEL, operator: 'In', values }] };
}
