/** A configuration as a MutatingAdmissionPolicy and its binding, and the parts that a policy cannot carry out. */
import { sortBy, uniqBy } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { NamespaceChoice } from '../../kube/namespaces.ts';
import { BUILT_IN_KINDS } from '../../objects/kinds.ts';
import { GUARD_NAME, type KubeObject } from '../../objects/objects.ts';
import type { Rule } from '../../policy/policy.ts';
import { shellCommand } from '../../text/commands.ts';
import { truncate } from '../../text/phrases.ts';
import { isoTime } from '../../time.ts';
import { comment } from './cel.ts';
import { checkLimits } from './limits.ts';
import type { GuardedKind } from './objects.ts';
import { mutation, repairVariables } from './repair.ts';
import { isExported, verdictVariables } from './verdicts.ts';
import { placesOf, writeVariables } from './write.ts';

export const ADMISSION_GROUP = 'admissionregistration.k8s.io';
export const API_VERSIONS = ['v1', 'v1beta1'];
export const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

export interface ExportInput {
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

export function compile({ config, kinds: listed, home, now }: ExportInput): Compiled {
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

export function manifests(input: ExportInput, namespaces: NamespaceChoice, version: string): KubeObject[] {
  const { resourceRules, variables, mutations } = compile(input);
  const apiVersion = `${ADMISSION_GROUP}/${version}`;
  const metadata = { name: policyName(input.home), labels: { 'app.kubernetes.io/name': GUARD_NAME } };
  const namespaceSelector = selectorFor(namespaces, input.config);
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

/** Refuses what no flag can skip, since the policy would then remove what the guard keeps. */
export function checkExportable({ mode, teamAllowlists }: Config): void {
  if (mode === 'audit')
    throw new UserError(
      'the configuration has "mode: audit", and a policy can only enforce. "scan" shows what it would remove. Then set "mode: enforce".',
    );
  if (teamAllowlists)
    throw new UserError(
      'the configuration has "teamAllowlists", and a policy cannot read the teams\' ConfigMaps, so it would remove keys that they allow. Move their entries to "allow", or use the webhook.',
    );
}

/** Each part that CEL cannot decide, with its nearest equivalent. */
export function unsupportedParts({ rules, unlisted }: Config): string[] {
  const parts = rules.flatMap((rule) => {
    const problem = whyUnsupported(rule);
    return problem ? `rule "${truncate(rule.name, 100)}" ${problem}` : [];
  });
  if (unlisted.action === 'remove' || unlisted.action === 'tag')
    parts.push(
      `"unlisted" has "action: ${unlisted.action}", and a policy cannot count objects or stop itself. Nearest: rules that name the keys, which "init" drafts.`,
    );
  return parts;
}

function whyUnsupported(rule: Rule): string | undefined {
  if (rule.action === 'report' || isExported(rule)) return undefined;
  return rule.action === 'tag'
    ? 'has "action: tag", and a policy cannot write an owner\'s setting. Nearest: "action: remove", or leave the rule to the controller.'
    : 'has "outside: applications", and a policy cannot read Applications. Nearest: "outside: { selector: KEY=VALUE }" with the labels that they select.';
}

/** Where the policy that is exported differs from the webhook. */
export function caveats({ allow, preserve, auditNamespaces }: Config, now: number): string[] {
  const expiring = allow.flatMap(({ until }, index) =>
    until !== undefined && now < until
      ? `Entry ${index + 1} of "allow" ends at ${isoTime(until)}, but a policy cannot check the time. Export again after that.`
      : [],
  );
  const restoring = preserve.some(({ action }) => action === 'restore');
  return [
    ...expiring,
    ...(restoring
      ? [
          'The policy does not stop the deletion of a "preserve" key. The controller restores annotations and labels, and only the webhook keeps a finalizer.',
        ]
      : []),
    ...(auditNamespaces ? ['The policy leaves out the namespaces that "auditNamespaces" matches.'] : []),
  ];
}
