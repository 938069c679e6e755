/** Commands for a person to paste. Running one twice does no harm. */
import { mapPath } from '../../objects/keys.ts';
import { qualifiedKind } from '../../objects/kinds.ts';
import { areKnownToDiffer } from '../../objects/masks.ts';
import { jsonPointer, nest, textAt, type KubeObject } from '../../objects/objects.ts';
import { objectId, type Key, type Subject } from '../../objects/subject.ts';
import { shellCommand, shellWord } from '../../text/escape.ts';
import { owningResource, type ResourceQuery } from './owner.ts';

export interface Target {
  /** As kubectl takes it: `kafkas.kafka.strimzi.io/events`. */
  readonly object: string;
  readonly namespace: string;
}

export function targetOf(subject: Subject): Target {
  return { object: objectId(subject), namespace: subject.namespace };
}

export function queryTarget(query: ResourceQuery): Target {
  return { object: `${qualifiedKind(query)}/${query.name}`, namespace: query.namespace ?? '' };
}

export function owningTarget(subject: Subject): Target | undefined {
  return owningResource(subject).map(queryTarget)[0];
}

export function kubectl(verb: string, { object, namespace }: Target, ...rest: string[]): string {
  return shellCommand('kubectl', verb, ...(namespace ? ['-n', namespace] : []), object, ...rest);
}

export function mergeCommand(target: Target, path: readonly string[], value: unknown): string {
  return kubectl('patch', target, '--type=merge', '-p', JSON.stringify(nest(path, value)));
}

/**
 * Adds to a list that may not exist yet, unless the entry is there. A merge patch would replace the user's entries.
 * The fields of `entry` must be in alphabetical order, as kubectl prints them.
 */
export function appendCommand(target: Target, path: readonly string[], entry: unknown): string {
  const list = jsonPointer(...path);
  const patch = (...operations: object[]): string =>
    kubectl('patch', target, '--type=json', '-p', JSON.stringify(operations));
  const read = kubectl('get', target, '-o', `jsonpath={.${path.join('.')}}`);
  const present = `${read} |\n  ${shellCommand('grep', '-qF', JSON.stringify(entry))}`;
  const append = patch({ op: 'add', path: `${list}/-`, value: entry });
  const create = patch({ op: 'test', path: list, value: null }, { op: 'add', path: list, value: [entry] });
  const parent = path.length > 2 ? `${mergeCommand(target, path.slice(0, -1), {})} &&\n  ` : '';
  return `${present} ||\n  ${append} 2>/dev/null ||\n  { ${parent}${create}; }`;
}

/** Copies a key into the map at `path` of another resource. Without the key's value, the command reads it. */
export function declareCommand(target: Target, path: readonly string[], subject: Subject, key: Key): string {
  if (key.value !== undefined) return mergeCommand(target, [...path, key.key], key.value);
  const map = mapPath(subject.type.kind, key).join('.');
  const template = `{{range $k, $v := .${map}}}{{if eq $k ${JSON.stringify(key.key)}}}{{printf "%q" $v}}{{end}}{{end}}`;
  // Go's quoting is valid YAML but not always valid JSON, and kubectl reads YAML unless a brace comes first.
  const [first, ...rest] = [...path, key.key].map((field) => `${JSON.stringify(field)}: `);
  const patch = `${shellWord([first, ...rest].join('{'))}"$current"${shellWord('}'.repeat(rest.length))}`;
  return [
    `current=$(${kubectl('get', targetOf(subject), '-o', `go-template=${template}`)})`,
    'if [ -n "$current" ]; then',
    `  ${kubectl('patch', target, '--type=merge', '-p')} ${patch}`,
    "else echo 'The key is gone. Try again when it is back.' >&2; fi",
  ].join('\n');
}

/** Whether the owner writes this key itself now. It would reset a value that differs from the declared one. */
export function isDeclaredAt(resource: KubeObject | undefined, path: readonly string[], key: Key): boolean {
  const declared = textAt(resource, [...path, key.key]);
  return declared !== undefined && !areKnownToDiffer(declared, key.value ?? key.mask);
}

export function removeCommand(subject: Subject, key: Key): string {
  return mergeCommand(targetOf(subject), [...mapPath(subject.type.kind, key), key.key], null);
}

export function keyPointer(subject: Subject, key: Key): string {
  return jsonPointer(...mapPath(subject.type.kind, key), key.key);
}
