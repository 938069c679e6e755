/** What is particular to the tools that write bundles, backups and dumps. */
import { uniq } from 'es-toolkit';
import { BUILT_IN_KINDS, type Kind } from '../../objects/kinds.ts';
import { textAt, valueAt } from '../../objects/objects.ts';

export interface TypeMeta {
  readonly apiVersion?: string;
  readonly kind?: string;
}

const LOG_START = /^==== START (logs for container \S+ of pod \S+ ====)[ \r]*$/gm;

/** `kubectl cluster-info dump` prints each container's log between its lists. The line numbers stay. */
export function withoutLogs(text: string): string {
  if (!text.includes('==== START logs') && !text.includes('\nCluster info dumped to ')) return text;
  const kept: string[] = [];
  let position = 0;
  for (const { index, 1: title } of text.matchAll(LOG_START)) {
    if (index < position) continue;
    // A log need not end with a newline, so this mark can be anywhere in a line.
    const mark = `==== END ${title}`;
    const found = text.indexOf(mark, index);
    const end = found < 0 ? text.length : found + mark.length;
    kept.push(text.slice(position, index), text.slice(index, end).replace(/[^\n]+/g, ''));
    position = end;
  }
  return kept.join('') + text.slice(position).replace(/^Cluster info dumped to .*/m, '');
}

const ABBREVIATIONS = new Map([
  ['pvs', 'persistentvolumes'],
  ['pvcs', 'persistentvolumeclaims'],
  ['ingress', 'ingresses'],
  ['networkpolicy', 'networkpolicies'],
  ['resourcequota', 'resourcequotas'],
]);
const BY_PLURAL = new Map<string, Kind>([
  ...BUILT_IN_KINDS.map((kind) => [kind.plural, kind] as const),
  ['events', { group: '', kind: 'Event' }],
]);

function kindNamed(name = ''): Kind | undefined {
  const word = name.toLowerCase().replaceAll('-', '');
  return BY_PLURAL.get(ABBREVIATIONS.get(word) ?? word);
}

// Only the group is ever used, so any version will do.
function typeOf(known: Kind | undefined): TypeMeta | undefined {
  return known && { apiVersion: known.group ? `${known.group}/v1` : 'v1', kind: known.kind };
}

/** Old collectors save what a Go client returns, which has no kind. Old API servers add a link that names it. */
export function typeFromLink(object: unknown): TypeMeta | undefined {
  const link = textAt(object, ['metadata', 'selfLink']) ?? '';
  const [, group = '', plural] =
    /^\/(?:api|apis\/([^/]+))\/[^/]+\/(?:namespaces\/[^/]+\/(?=[^/]))?([^/]+)/.exec(link) ?? [];
  const known = kindNamed(plural);
  return known && [known.group, 'extensions'].includes(group) ? typeOf(known) : undefined;
}

/** A support bundle's collectors save the Pods that they ran, and those Pods' Events, in folders of any name. */
export function typeFromShape(object: unknown): TypeMeta | undefined {
  if (valueAt(object, ['involvedObject'])) return typeOf(kindNamed('events'));
  return valueAt(object, ['spec', 'containers']) ? typeOf(kindNamed('pods')) : undefined;
}

/** A support bundle has cluster-resources/KIND/NAMESPACE.json, and a dump has NAMESPACE/KIND.json. */
export function typeFromPath(path: string): TypeMeta | undefined {
  const parts = path.replace(/\.\w+(\.gz)?$/i, '').split(/[/\\:]/);
  const resources = parts.lastIndexOf('cluster-resources');
  if (resources >= 0) return typeOf(kindNamed(parts[resources + 1]));
  // A namespace can be named like a kind. Then nothing says which of the two is meant.
  const candidates = uniq(parts.slice(-2).flatMap((part) => kindNamed(part) ?? []));
  return candidates.length === 1 ? typeOf(candidates[0]) : undefined;
}

/** Velero can save an object in every API version. It marks the preferred one's folder, and not the others. */
export function isOtherVersion(path: string): boolean {
  return /\bresources[/\\][^/\\]+[/\\]v\d+((alpha|beta)\d+)?[/\\](namespaces|cluster)[/\\]/.test(path);
}

/** What a support bundle's collector could not list: it writes the messages to KIND-errors.json. */
export function collectorErrors(path: string, document: unknown): string[] {
  if (!/cluster-resources[/\\].*-errors\.json(\.gz)?$/.test(path) || typeof document !== 'object') return [];
  const values: unknown[] = Object.values(document ?? {});
  return values.every((value) => typeof value === 'string') && !textAt(document, ['kind']) ? values : [];
}
