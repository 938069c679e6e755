import * as z from 'zod';
import { UserError } from '../errors.ts';
import { checkNamespace } from '../kube/kubeconfig.ts';
import type { TagTargets } from '../tools/fixes.ts';
import { findBuiltIn, parseSpelling, whyNotGuardable } from '../objects/kinds.ts';
import type { Scope } from '../policy/membership.ts';
import { compilePatterns, matchesEveryKey, type Patterns } from '../objects/patterns.ts';
import type { Policy } from '../policy/policy.ts';
import { parseSelector } from '../objects/selector.ts';
import { parseDuration } from '../time.ts';
import { COMPONENT_NAMESPACES, STATUS_RULE } from '../tools/hooks/applications.ts';
import { parseDeadline } from './deadline.ts';
import {
  checkKind,
  choice,
  fields,
  flag,
  parsedBy,
  parsedText,
  patterns,
  selector,
  selectorText,
  someOf,
  text,
  wholeNumber,
} from './fields.ts';
import { CONFIG_VERSION, YamlFile } from './parse.ts';
import { tag } from './tagging.ts';
import { toolsSchema } from './tools.ts';

export interface BreakerSettings {
  readonly removals: number;
  readonly window: number;
  readonly unlistedObjects: number;
}

export interface Config<Receiver = unknown> extends Policy {
  readonly mode: 'enforce' | 'audit';
  readonly auditNamespaces?: Patterns;
  readonly teamAllowlists: boolean;
  readonly kinds: readonly string[];
  readonly breaker: BreakerSettings;
  readonly tag: TagTargets;
  readonly alerts: readonly Receiver[];
  /** Present where `status` compares what a guard has loaded with what is installed. */
  readonly digest?: string;
  /** Of an installed file: whether it holds no document, so that every default applies. */
  readonly isBlank?: boolean;
}

/** A heading with nothing under it, which YAML reads as null, means the same as no heading. */
function section<Data>(schema: z.ZodType<Data>, empty: object): z.ZodType<Data> {
  return z.preprocess((typed) => typed ?? empty, schema).prefault(empty);
}

function checkGuardedKind(spelling: string): string {
  const builtIn = findBuiltIn(checkKind(spelling));
  const refusal = builtIn && whyNotGuardable(builtIn);
  if (refusal) throw new UserError(refusal);
  return spelling;
}

const keys = patterns('key').describe('Patterns for annotation keys. * also matches "/".');
const managers = patterns('identity').describe('Patterns for writers: the managers in managedFields.');
const users = patterns('identity').describe('Patterns for user names, which only the webhook can see.');

const outside = z
  .union([choice('applications'), fields({ selector: selectorText })], {
    error: 'write "applications", or { selector: "KEY=VALUE" }.',
  })
  .transform(
    parsedBy((scope): Scope =>
      scope === 'applications' ? scope : { selector: parseSelector(scope.selector) },
    ),
  )
  .describe('Skip objects that an Application, or this selector, selects.');

const objects = fields({
  kinds: someOf(parsedText((spelling) => parseSpelling(checkKind(spelling)))).optional(),
  namespaces: patterns('namespace').optional(),
  names: patterns('name').optional(),
  selector: selector.optional(),
})
  .refine((filter) => Object.keys(filter).length > 0, {
    error: 'give kinds, namespaces, names or selector, or leave it out.',
  })
  .describe('Limits the entry to these objects.');

const allowEntry = fields({
  keys: keys.optional(),
  managers: managers.optional(),
  users: users.optional(),
  objects: objects.optional(),
  until: parsedText(parseDeadline)
    .optional()
    .describe('When the entry expires: its last day (UTC), or a time.'),
})
  .refine((entry) => entry.keys ?? entry.managers ?? entry.users ?? entry.objects, {
    error:
      'this entry would allow everything. Give keys, managers or objects; to change nothing, use "mode: audit".',
  })
  .refine((entry) => entry.keys ?? !entry.users, {
    error:
      'an entry with "users" needs "keys": only the webhook sees users, so the controller would keep every key.',
  });

const rule = fields({
  name: text
    .pipe(z.string().min(1, { error: 'it is empty. Write a name, or leave the field out.' }))
    .optional()
    .describe('Names the rule in logs, history and undo --rule.'),
  keys: keys.refine((compiled) => !matchesEveryKey(compiled), {
    error: 'this matches every key. To act on everything that is not allowed, use "unlisted".',
  }),
  managers: managers.optional(),
  users: users.optional(),
  objects: objects.optional(),
  outside: outside.optional(),
  action: choice('remove', 'tag', 'report').prefault('remove').describe('What to do with a matching key.'),
  onFight: choice('hold', 'persist', 'tag')
    .optional()
    .describe('What to do when the key keeps returning. The default depends on the owner.'),
});

const rules = z
  .array(rule, {
    error: ({ input }) =>
      input === null
        ? 'it is empty. Write [] for no rules, or leave it out for the default rule.'
        : undefined,
  })
  .transform((list, context) => {
    const seen = new Set<string>();
    return list.map((each, index) => {
      const name = each.name ?? `rule-${index + 1}`;
      const message = `another rule is named "${name}". Rename one.`;
      if (seen.has(name)) context.addIssue({ code: 'custom', path: [index, 'name'], message });
      seen.add(name);
      return { ...each, name };
    });
  });

const DEFAULT_RULE: z.input<typeof rule> = { ...STATUS_RULE, outside: 'applications', action: 'remove' };

const unlisted = fields({
  action: choice('remove', 'tag', 'report', 'none').prefault('report'),
  outside: outside.optional(),
  managers: managers.optional(),
});

const breaker = fields({
  removals: wholeNumber(1, 100)
    .prefault(3)
    .describe('A key that returns after this many removals is a fight.'),
  window: parsedText(parseDuration)
    .prefault('10m')
    .describe('How long a removal counts, such as 90s or 1h30m.'),
  unlistedObjects: wholeNumber(1, 1_000_000)
    .prefault(20)
    .describe('Removals under "unlisted" stop after this many objects in one window.'),
});

const NOTHING = compilePatterns([]);

const preserveEntry = fields({
  keys: keys.optional(),
  labels: patterns('key').optional().describe('Patterns for label keys.'),
  finalizers: patterns('key').optional().describe('Patterns for finalizers. Only the webhook can keep one.'),
  users: patterns('identity')
    .optional()
    .describe('Patterns for the users who may not take these finalizers off. Anyone else may.'),
  objects: objects.optional(),
  action: choice('restore', 'report').prefault('report'),
})
  .refine((entry) => entry.keys ?? entry.labels ?? entry.finalizers, {
    error: 'this entry preserves nothing. Give keys, labels or finalizers.',
  })
  .refine((entry) => entry.finalizers ?? !entry.users, {
    error: '"users" applies only to "finalizers". Annotations and labels are kept against everyone.',
  })
  .transform((entry) => ({ keys: NOTHING, labels: NOTHING, finalizers: NOTHING, ...entry }));

/** A team can only allow more keys. */
export const allowlistSchema = fields({ allow: section(z.array(allowEntry), []) });

export function configSchema<Receiver>(receiver: z.ZodType<Receiver>): z.ZodType<Config<Receiver>> {
  return fields({
    version: wholeNumber(CONFIG_VERSION, CONFIG_VERSION).prefault(CONFIG_VERSION),
    mode: choice('enforce', 'audit')
      .prefault('enforce')
      .describe('In audit mode the guard reports, and changes no guarded object.'),
    auditNamespaces: z
      .preprocess(
        (typed) => (Array.isArray(typed) && typed.length === 0 ? undefined : (typed ?? undefined)),
        patterns('namespace').optional(),
      )
      .describe('Patterns for the namespaces that stay in audit mode while the rest enforce.'),
    teamAllowlists: flag
      .prefault(false)
      .describe('Also read the ConfigMap annotation-guard-allow in each namespace.'),
    kinds: someOf(parsedText(checkGuardedKind))
      .prefault(['StatefulSet'])
      .describe('Namespaced kinds to guard, spelled as for kubectl.'),
    allow: section(z.array(allowEntry), []).describe('Keys that the guard leaves alone.'),
    rules: rules.prefault([DEFAULT_RULE]).describe('Keys to act on. The first rule that matches decides.'),
    unlisted: section(unlisted, {}).describe(
      'What to do with third-party keys that no rule or allow entry matches.',
    ),
    applicationNamespaces: section(
      z.array(parsedText(checkNamespace)).max(100, { error: 'list at most 100 namespaces.' }),
      [],
    ).describe(`Other namespaces whose Applications select objects here, through ${COMPONENT_NAMESPACES}.`),
    preserve: section(z.array(preserveEntry), []).describe(
      'Annotations, labels and finalizers that must not be deleted.',
    ),
    breaker: section(breaker, {}).describe('Limits on repeated removals.'),
    tag: section(tag, {}).describe("The owners' settings that the guard may write."),
    tools: section(toolsSchema, []).describe('Your own operators, deployers and writers.'),
    alerts: section(z.array(receiver), []).describe('Where alerts go.'),
  }).meta({ title: 'annotation-guard configuration' });
}

export function parseConfig<Receiver>(
  text: string,
  source: string,
  schema: z.ZodType<Config<Receiver>>,
): Config<Receiver> {
  const file = new YamlFile(text, source);
  const config = file.parse(schema);
  return {
    ...config,
    allow: config.allow.map((entry, index) => file.located(entry, 'allow', index)),
    rules: config.rules.map((entry, index) => file.located(entry, 'rules', index)),
    preserve: config.preserve.map((entry, index) => file.located(entry, 'preserve', index)),
    unlisted: file.located(config.unlisted, 'unlisted'),
  };
}
