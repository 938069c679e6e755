/** Commands for a person to paste. Running one twice does no harm. */
import { mapPath } from '../objects/keys.ts';
import { jsonPointer, nest } from '../objects/objects.ts';
import { objectId, type Key, type Subject } from '../objects/subject.ts';
import { shellCommand, shellWord } from '../text/escape.ts';
import type { Change, Target } from './fixes.ts';

export function targetOf(subject: Subject): Target {
  return { object: objectId(subject), namespace: subject.namespace };
}

export function kubectl(verb: string, { object, namespace }: Target, ...rest: string[]): string {
  return shellCommand('kubectl', verb, ...(namespace ? ['-n', namespace] : []), object, ...rest);
}

export function mergeCommand(target: Target, path: readonly string[], value: unknown): string {
  return kubectl('patch', target, '--type=merge', '-p', JSON.stringify(nest(path, value)));
}

export function commandFor(change: Change, subject: Subject): string {
  const { target, path } = change;
  switch (change.operation) {
    case 'declare':
      return declareCommand(target, path, subject, change.key);
    case 'list':
      return appendCommand(target, path, change.entry);
    case 'comma-list':
      return appendToTextCommand(target, path, change.entry);
    case 'merge':
      return mergeCommand(target, path, change.value);
  }
}

/** Adds to a list that may not exist yet, unless the entry is there. A merge patch would replace the user's entries. */
function appendCommand(target: Target, path: readonly string[], entry: unknown): string {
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

function appendToTextCommand(target: Target, path: readonly string[], entry: string): string {
  const read = kubectl('get', target, '-o', `jsonpath={.${path.join('.')}}`);
  const opening = shellWord(`${path.map((field) => `{${JSON.stringify(field)}:`).join('')}"`);
  const closing = shellWord(JSON.stringify(entry).slice(1) + '}'.repeat(path.length));
  const patch = `${opening}"\${keys:+$keys,}"${closing}`;
  const present = `echo ",$keys," | grep -qF ${shellWord(`,${entry},`)}`;
  return `keys=$(${read}) &&\n  { ${present} ||\n  ${kubectl('patch', target, '--type=merge', '-p')} ${patch}; }`;
}

/** Copies a key into the map at `path` of another resource. Without the key's value, the command reads it. */
function declareCommand(target: Target, path: readonly string[], subject: Subject, key: Key): string {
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

export function removeCommand(subject: Subject, key: Key): string {
  return mergeCommand(targetOf(subject), [...mapPath(subject.type.kind, key), key.key], null);
}

export function keyPointer(subject: Subject, key: Key): string {
  return jsonPointer(...mapPath(subject.type.kind, key), key.key);
}
