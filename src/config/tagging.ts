/** The section `tag`: the owners' settings that the guard may write. */
import type { Rule } from '../policy/policy.ts';
import type { TagTargets } from '../tools/fixes.ts';
import { choice, fields, objectName, section, selector } from './fields.ts';

export const tag = fields({
  zalando: fields({
    namespace: objectName.describe("The operator's namespace."),
    kind: choice('OperatorConfiguration', 'ConfigMap').prefault('OperatorConfiguration'),
    name: objectName.describe("The name of the operator's configuration."),
    podSelector: selector.optional().describe("Selects the operator's pods, if they lack the usual labels."),
  })
    .optional()
    .describe("Add keys to the Postgres operator's ignored_annotations."),
  strimzi: section(fields({}), {})
    .optional()
    .describe("Declare keys in a Kafka resource's StatefulSet template."),
  marker: section(fields({}), {})
    .optional()
    .describe('List keys in the annotation annotation-guard/ignored-keys, for in-house operators.'),
});

/** Why a rule, or `unlisted`, that tags could not. Each follows its name. */
export function tagWarnings({ zalando, strimzi, marker, shared }: TagTargets, rule?: Rule): string[] {
  if (!(zalando ?? strimzi ?? marker)) return ['tags, but "tag" names nothing that the guard may write.'];
  return rule && shared && zalando && !rule.objects?.namespaces
    ? [`has no "objects.namespaces", so it does not write Zalando's list, which all namespaces share.`]
    : [];
}
