/** The section `tag`: the owners' settings that the guard may write. */
import * as z from 'zod';
import type { Rule } from '../policy/policy.ts';
import type { TagTargets } from '../tools/fixes.ts';
import { choice, fields, objectName, selector } from './fields.ts';

/** The heading alone says it. */
const switchedOn = z.preprocess((typed) => typed ?? {}, fields({})).optional();

export const tag = fields({
  zalando: fields({
    namespace: objectName.describe("The operator's namespace."),
    kind: choice('OperatorConfiguration', 'ConfigMap').prefault('OperatorConfiguration'),
    name: objectName.describe("The name of the operator's configuration."),
    podSelector: selector.optional().describe("Selects the operator's pods, if they lack the usual labels."),
  })
    .optional()
    .describe("Add keys to the Postgres operator's ignored_annotations."),
  strimzi: switchedOn.describe("Declare keys in a Kafka resource's StatefulSet template."),
  marker: switchedOn.describe(
    'List keys in the annotation annotation-guard/ignored-keys, for in-house operators.',
  ),
});

/** Why a rule, or `unlisted`, that tags could not. */
export function tagWarnings(
  name: string,
  { zalando, strimzi, marker, shared }: TagTargets,
  rule?: Rule,
): string[] {
  if (!(zalando ?? strimzi ?? marker))
    return [`${name} tags, but "tag" names nothing that the guard may write.`];
  return rule && shared && zalando && !rule.objects?.namespaces
    ? [
        `${name} has no "objects.namespaces", so it does not write Zalando's list, which all namespaces share.`,
      ]
    : [];
}
