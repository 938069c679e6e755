/** The reference of the configuration's fields, from the schema that validates it. */
import { uniqBy } from 'es-toolkit';
import * as z from 'zod';
import { schema } from '../../src/commands/common/configuration.ts';
import { code, list, plain } from './markdown.ts';

/** What the manual says in place of the schema's hint for editors, or where it has none. */
const MEANINGS: Record<string, string> = {
  tools: 'Your own operators, deployers and writers. See [Describe your own tools](tools.md).',
  'tools.reactions':
    'What it does about a key that it did not write: by kind, and then for `annotations`, `labels`, `template.annotations` and `template.labels`.',
  version: 'The format of the file.',
  kinds: 'Any namespaced kinds but Secret, spelled as for kubectl: `sts`, `kafkas.kafka.strimzi.io`.',
  'allow.objects.kinds': 'Kinds, spelled as for kubectl.',
  'allow.objects.namespaces': 'Patterns for namespaces.',
  'allow.objects.names': 'Patterns for names.',
  'allow.until': 'The last UTC day of the entry, or a time such as `2027-01-31T18:00:00Z`.',
  rules:
    'Keys to act on. The first rule that matches decides, [with one exception](concepts.md#verdicts). Your list replaces the default rule.',
  'rules.name':
    'Names the rule in the log, in `history` and for `undo --rule`. Default: `rule-1`, `rule-2`, …',
  'rules.outside':
    'Where the keys may stay: on [members](concepts.md#verdicts) of `applications`, or on `{ selector: tier=web }`.',
  'rules.onFight': 'What to do in a [fight](concepts.md#when-a-key-returns).',
  'alerts.url': 'The address of a `webhook` receiver.',
  'alerts.urls': 'Each Alertmanager replica, not a load balancer.',
  'alerts.urlEnv': 'The environment variable that holds the URL, for `slack` or `webhook`.',
  'alerts.minSeverity': 'Only alerts of this severity or above. Default: all.',
};

/** Fields that mean the same wherever they occur. They are described where they first do. */
const COMMON = ['keys', 'managers', 'users', 'objects', 'outside'];

type Node = z.core.JSONSchema.JSONSchema;

function fieldsOf(node: Node): [string, Node][] {
  const { items, oneOf, properties = {} } = node;
  if (items) return fieldsOf(items as Node);
  if (!oneOf) return Object.entries(properties) as [string, Node][];
  const types = { enum: oneOf.map((each) => (each.properties?.type as Node).const ?? '') };
  return uniqBy([['type', types], ...oneOf.flatMap(fieldsOf)], ([name]) => name);
}

function facts(path: string, node: Node): string {
  const usual = node.default;
  const isShown = [usual].flat().every((each) => ['string', 'number', 'boolean'].includes(typeof each));
  const meaning = MEANINGS[path] ?? plain(node.description ?? '');
  if (!meaning && !node.enum) throw new Error(`Describe the field "${path}" in the schema.`);
  const choices = node.enum?.map((each) => `\`${each}\`${each === usual ? ' (default)' : ''}`);
  if (choices) return `${meaning} One of ${choices.join(', ')}.`.trim();
  return isShown && String(usual) ? `${meaning} Default: \`${usual}\`.` : meaning;
}

const ROOT = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });

export const fields = (): string => describe(ROOT, '', COMMON);
export const toolFields = (): string =>
  describe(ROOT.properties?.tools as Node, 'tools.', ['kinds', 'fields']);

function describe(root: Node, path: string, common: readonly string[]): string {
  const described = new Set<string>();
  const listOf = (node: Node, parent: string): string => {
    const all = fieldsOf(node);
    const repeated = all.map(([name]) => name).filter((name) => described.has(name));
    const items = all.flatMap(([name, field]) => {
      if (repeated.includes(name)) return [];
      if (common.includes(name)) described.add(name);
      // A tool's entry has a page of its own.
      const nested = listOf(name === 'tools' ? {} : field, `${parent}${name}.`).replace(/^(?=.)/gm, '  ');
      return `\`${name}\`: ${facts(parent + name, field)}${nested && `\n${nested}`}`;
    });
    return list([...(repeated.length > 0 ? [`${code(repeated)}: As above.`] : []), ...items]);
  };
  return listOf(root, path);
}
