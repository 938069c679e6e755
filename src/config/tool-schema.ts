/**
 * The format of a tool's entry. The built-in files and the configuration's `tools` share it.
 * Each part is a function, so that a program whose configuration has no entry builds none of them.
 */
import * as z from 'zod';
import { UserError } from '../errors.ts';
import { findBuiltIn, parseSpelling, qualifiedKind } from '../objects/kinds.ts';
import type { CatalogueEntry } from '../objects/knowledge.ts';
import { KEY_FIELDS } from '../objects/objects.ts';
import { checkPattern, compilePatterns, matchesEveryKey } from '../objects/patterns.ts';
import { truncate } from '../text/phrases.ts';
import type { Exception, Fix, Marks, Place, Reactions, Tool, Write } from '../tools/format.ts';
import type { Reaction } from '../tools/reactions.ts';
import { checkKind, choice, fields, flag, objectName, parsedText, someOf, text } from './fields.ts';

const LONGEST_NAME = 100;
const LONGEST_TEXT = 1000;

/** A folded or literal block in YAML ends in a line break, and these texts go into sentences. */
function words(most: number): z.ZodType<string> {
  return text
    .transform((typed) => typed.trim().replace(/\s+/g, ' '))
    .pipe(
      z
        .string()
        .min(1, { error: 'it is empty. Write some text.' })
        .max(most, { error: `write at most ${most} characters.` }),
    );
}

function shaped(shape: RegExp, error: string): z.ZodType<string> {
  return text.pipe(z.string().max(LONGEST_TEXT, { error }).regex(shape, { error }));
}

function patternsOf(target: 'key' | 'identity'): z.ZodType<string[]> {
  const checked = (source: string): string => {
    checkPattern(source, target);
    // The catalogue ignores case, and CEL counts characters in its own way. Both would change such a pattern.
    if (/[?[]/.test(source))
      throw new UserError(`the pattern "${source}" has ? or [ ]. Here, use * and {a,b}.`);
    if (matchesEveryKey(compilePatterns([source])))
      throw new UserError(
        `the pattern "${source}" matches everything, so it tells no tool from another. Narrow it.`,
      );
    return source;
  };
  return someOf(parsedText(checked));
}

const KEY = String.raw`([A-Za-z0-9][A-Za-z0-9.-]*/)?[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?`;
const DOMAIN = String.raw`[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+`;

const sentence = (): z.ZodType<string> => words(LONGEST_TEXT);
const keys = (): z.ZodType<string[]> => patternsOf('key');
const managers = (): z.ZodType<string[]> => patternsOf('identity');
const exactKeys = (): z.ZodType<string[]> =>
  someOf(shaped(new RegExp(`^${KEY}$`), 'write a whole key, without a pattern or a value.'));
const labels = (): z.ZodType<string[]> =>
  someOf(
    shaped(
      new RegExp(`^${KEY}(=[\\w.-]*)?$`),
      'write a label as KEY or KEY=VALUE, without spaces or patterns.',
    ),
  );
const kinds = (): z.ZodType<string[]> => someOf(parsedText(checkKind));
const reaction = (): z.ZodType<Reaction> =>
  choice('recreates', 'restarts', 'strips', 'drifts', 'drops', 'keeps');

function place(): { [Field in keyof Place]-?: z.ZodOptional<z.ZodType<NonNullable<Place[Field]>>> } {
  return {
    kinds: kinds().optional().describe('Only on these kinds.'),
    fields: someOf(choice(...KEY_FIELDS))
      .optional()
      .describe('Only for keys in these places, named as under "reactions".'),
  };
}

function owns(): z.ZodType<Marks> {
  return fields({
    references: someOf(
      shaped(
        new RegExp(`^([A-Z][A-Za-z0-9]*\\.)?${DOMAIN}$`),
        'write an API group without its version, such as db.example.com, or Kind.GROUP, such as Ledger.db.example.com.',
      ),
    )
      .optional()
      .describe('API groups of an ownerReference. Kind.GROUP takes only that kind.'),
    labels: labels().optional().describe('Labels, as KEY or KEY=VALUE.'),
    annotations: exactKeys().optional().describe('Keys of annotations.'),
    managers: managers().optional().describe("Patterns for the managers that hold the object's spec."),
  }).refine((marks) => Object.keys(marks).length > 0, {
    error: 'give references, labels, annotations or managers.',
  });
}

function reactions(): z.ZodType<Record<string, Reactions>> {
  return z
    .record(
      z.string(),
      fields({
        annotations: reaction().optional(),
        labels: reaction().optional(),
        'template.annotations': reaction().optional(),
        'template.labels': reaction().optional(),
      }),
      { error: 'write a mapping by kind, such as { StatefulSet: { annotations: recreates } }.' },
    )
    .transform((rows, context) => {
      const named = new Map<string, (typeof rows)[string]>();
      for (const [typed, row] of Object.entries(rows)) {
        const refuse = (message: string): void =>
          context.addIssue({ code: 'custom', path: [typed], message });
        try {
          const name = rowName(typed);
          if (named.has(name)) refuse(`another row is for ${name} too. Merge the two.`);
          named.set(name, row);
        } catch (error) {
          if (!(error instanceof UserError)) throw error;
          refuse(error.message);
        }
      }
      return Object.fromEntries(named);
    });
}

function rowName(typed: string): string {
  if (/^(workloads|default)$/i.test(typed)) return typed.toLowerCase();
  if (/^(workload|defaults)$/.test(typed)) throw new UserError('write "workloads", "default" or a kind.');
  const builtIn = findBuiltIn(checkKind(typed));
  return builtIn?.kind ?? typed;
}

function exception(): z.ZodType<Exception> {
  return fields({
    ...place(),
    keys: keys().optional().describe('Only for these keys.'),
    labels: labels().optional().describe('Only on an object with one of these labels.'),
    reaction: reaction(),
  });
}

function target(): z.ZodType<Fix['target']> {
  return fields({
    kind: parsedText(targetKind).describe('A built-in kind, or Kind.GROUP.'),
    namespace: objectName.optional().describe("Default: the object's."),
    name: objectName.describe("The resource's name."),
  }).transform(({ kind, ...rest }) => ({ ...kind, ...rest }));
}

function targetKind(spelling: string): { group: string; kind: string } {
  const builtIn = findBuiltIn(checkKind(spelling));
  if (builtIn && qualifiedKind(builtIn) === 'Secret') throw new UserError('the guard never reads Secrets.');
  if (builtIn) return { group: builtIn.group, kind: builtIn.kind };
  const { group } = parseSpelling(spelling);
  if (!group || !/^[A-Z]/.test(spelling))
    throw new UserError(
      `write "${truncate(spelling, 100)}" as Kind.GROUP, such as LedgerConfig.db.example.com.`,
    );
  return { group, kind: spelling.slice(0, spelling.indexOf('.')) };
}

function fix(): z.ZodType<Fix> {
  return fields({
    ...place(),
    names: patternsOf('identity').optional().describe('Only on objects with these names.'),
    operation: choice('declare', 'list', 'comma-list', 'none', 'impossible')
      .optional()
      .describe(
        'Declare the key with its value in a map, add it to a list or to a text with commas, do nothing, or say that there is no way.',
      ),
    target: target()
      .optional()
      .describe("The resource to change. Default: the one in the object's ownerReference."),
    path: shaped(
      /^[\w-]+(\.[\w-]+)*$/,
      'write the names of fields with dots between, such as spec.podAnnotations.',
    )
      .optional()
      .describe('The map or the list in that resource, such as spec.podAnnotations.'),
    substrings: flag.optional().describe('Whether an entry of the list covers every key that contains it.'),
    text: sentence().optional().describe('More advice. Without a path, all of it.'),
  })
    .refine(({ path, text: advice }) => path ?? advice, {
      error: 'give a "path" with its "operation", or a "text".',
    })
    .refine(({ path, operation = 'none' }) => !path || (operation !== 'none' && operation !== 'impossible'), {
      error: 'a "path" needs an "operation": declare, list or comma-list.',
    })
    .refine(({ path, operation, target: resource }) => path ?? !(resource ?? operation?.endsWith('list')), {
      error: 'a list or a "target" needs a "path".',
    });
}

function write(): z.ZodType<Write> {
  return fields({
    keys: keys().optional().describe('Patterns for annotations and labels that only this tool writes.'),
    companions: keys()
      .optional()
      .describe('Keys that people write too. They are this tool\'s only beside one of "keys".'),
    injects: exactKeys()
      .optional()
      .describe("Keys that people write too. They are this tool's only where they have no manager."),
    paths: someOf(words(LONGEST_NAME))
      .optional()
      .describe('Patterns for other fields, as "watch" spells them. Write ? for a bracket.'),
    managers: managers().optional().describe("Default: the entry's."),
    needed: flag.optional().describe('Whether something reads the keys. That makes them load-bearing.'),
    stamp: flag.optional().describe('Whether the keys are there to restart the pods.'),
    returns: sentence().optional().describe('When a removed key comes back, such as "within a minute".'),
    persistent: flag.optional().describe('Whether it puts a key back by itself.'),
    atOnce: flag.optional().describe('Whether it does so too soon for removal to help.'),
    changes: flag.optional().describe('Whether the values change, so that none can be declared.'),
    restores: flag
      .optional()
      .describe('Whether it writes them once, under no manager, as it restores the object.'),
    onRequest: flag.optional().describe('Whether a person sets it off.'),
    refusesLoss: flag.optional().describe('Whether it refuses an update that leaves the key out.'),
    optOut: sentence().optional().describe("Default: the entry's."),
  }).refine((each) => each.keys ?? each.injects ?? each.paths, { error: 'give "keys".' });
}

function catalogueEntry(): z.ZodType<Omit<CatalogueEntry, 'tool'>> {
  return fields({
    class: choice('protected', 'load-bearing', 'informational'),
    keys: keys().optional().describe('Patterns for keys, in any letter case.'),
    domains: someOf(shaped(new RegExp(`^${DOMAIN}$`), 'write a domain in lower case, such as example.com.'))
      .optional()
      .describe('Every key under these domains and their subdomains.'),
    removal: sentence().describe('What a removal does, to follow "Without it,".'),
  }).refine((each) => each.keys ?? each.domains, { error: 'give "keys" or "domains".' });
}

export function toolSchema(more: Record<never, z.ZodType> = {}): z.ZodType<Omit<Tool, 'id'>> {
  return fields({
    name: words(LONGEST_NAME).describe(
      'Any text. With the name of a built-in entry or its file, it extends that.',
    ),
    role: choice('operator', 'deployer')
      .optional()
      .describe('A deployer applies manifests. Default: operator.'),
    owns: owns().optional().describe('Any one of these on an object makes the tool its owner.'),
    managers: managers()
      .optional()
      .describe('Patterns for the names under which it writes, in managedFields.'),
    reactions: reactions()
      .optional()
      .describe('What it does about a key that it did not write: by kind, and then by place.'),
    exceptions: someOf(exception())
      .optional()
      .describe('Keys to which it reacts otherwise. The first that fits decides.'),
    restartsPods: flag
      .optional()
      .describe('Whether it restarts pods itself when an OnDelete template changes.'),
    readsAtStart: flag.optional().describe('Whether it reads its list of ignored keys only when it starts.'),
    fixes: someOf(fix()).optional().describe('How to tell it about a key. The first that fits decides.'),
    copyFilter: sentence()
      .optional()
      .describe('How to stop it from copying a key to the objects that it makes.'),
    writes: someOf(write()).optional().describe("What it writes onto other owners' objects."),
    optOut: sentence().optional().describe('How to make it stop writing.'),
    catalogue: someOf(catalogueEntry()).optional().describe('Keys that it reads, whoever writes them.'),
    ...more,
  });
}

export function builtInTool(hooks: [string, ...string[]]): z.ZodType<Omit<Tool, 'id'>> {
  return toolSchema({
    hook: choice(...hooks).optional(),
    // Where the marks of two entries are on one object, the higher one is its owner.
    priority: z.int().optional(),
    onFight: choice('persist').optional(),
    // Managers that a person drives.
    interactive: managers().optional(),
    // Annotations that hold the whole object. Their values are never kept, so the journal could not restore one.
    manifestCopies: exactKeys().optional(),
    // Protects the annotations without a dot or a slash on these kinds, given one of the labels or of the managers.
    bareKeys: fields({ kinds: kinds(), labels: labels(), managers: managers() }).optional(),
    // The version with which `npm run bench:operators` last bore out the reactions. The others were only read.
    // Not `text`, which would turn the version 1.10 into 1.1.
    runWith: z.string().optional(),
  });
}
