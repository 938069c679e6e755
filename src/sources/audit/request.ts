/** One write in an audit log, and which of them matter. */
import { isPlainObject, once } from 'es-toolkit';
import type { Author } from '../../diagnosis/conflict/history.ts';
import { BUILT_IN_KINDS, guessPlural, parseSpelling, spells } from '../../objects/kinds.ts';
import { GUARD_NAME, textAt, valueAt } from '../../objects/objects.ts';
import { parsed } from '../watch/json-stream.ts';
import type { Selection } from '../watch/replay.ts';

export interface Request {
  readonly id: string;
  readonly time: number;
  /** Empty unless an export names it. */
  readonly cluster: string;
  readonly verb: string;
  readonly group: string;
  readonly apiVersion: string;
  /** The plural. A log without bodies never names the kind. */
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
  readonly author: Required<Pick<Author, 'user'>> & Author;
  readonly manager: string;
  /** Whether the log may have dropped the manager's name, so that `manager` is only the program's. */
  readonly lacksQuery: boolean;
  readonly code: number;
  /** It can quote a value, so it is never shown. */
  readonly message: string;
  /** In the order in which the webhooks ran. */
  readonly mutations: readonly Mutation[];
  /** The resourceVersion on which an update was conditional. */
  readonly sentVersion?: string;
  /** The request's body. Most writes do not need it, and it is half of their text. */
  readonly sent: () => unknown;
  /** Any answer but a Status. */
  readonly response?: object;
}

/** What a mutating webhook did to a request. */
export interface Mutation {
  readonly webhook: string;
  /** Whether it is the guard's, which undoes a write because it was told to. */
  readonly isGuards: boolean;
  /** A JSON patch. The level Metadata has none. */
  readonly patch: readonly unknown[];
}

const WRITES = new Set(['create', 'update', 'patch', 'delete', 'deletecollection']);
const PATH = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(?:namespaces\/([^/]+)\/(?!status|finalize))?([^/?]+)/;
// These are most of a log's writes. Kubernetes makes them from other objects, or does not store them.
const UNUSUAL =
  /^(\/(events|pods|endpoints|bindings)|apps\/(replicasets|controllerrevisions)|(events|coordination|discovery|authentication|authorization)\.k8s\.io\/.*)$/;
const [REQUEST, RESPONSE] = [',"requestObject":', ',"responseObject":'];

/** Decides from the start of an event, so that most lines are never parsed. A Secret is never wanted. */
export function writeFilter(selection: Selection): (stage: string, verb: string, uri: string) => boolean {
  const { kinds, namespace } = selection;
  const spellings = (kinds ?? []).map(parseSpelling);
  const isNamed = (group: string, plural: string): boolean =>
    spellings.some((spelling) => {
      const kind = BUILT_IN_KINDS.find((each) => each.group === group && each.plural === plural);
      if (kind) return spells(spelling, kind);
      return (
        (spelling.group ?? group) === group && [spelling.name, guessPlural(spelling.name)].includes(plural)
      );
    });
  return (stage, verb, uri) => {
    if (stage !== 'ResponseComplete' || !WRITES.has(verb) || /[?&]dryRun=\w|u0026dryRun=\w/.test(uri))
      return false;
    const [, group = '', where, plural] = PATH.exec(uri) ?? [];
    if (!plural || (group === '' && plural === 'secrets') || where !== (namespace ?? where)) return false;
    return kinds ? isNamed(group, plural) : !UNUSUAL.test(`${group}/${plural}`);
  };
}

/** Throws a SyntaxError if the text is not JSON. */
export function parseRequest(text: string, time: number): Request {
  const { event, sent } = parseEvent(text);
  const field = (...path: string[]): string => textAt(event, path) ?? '';
  const response = objectIn(valueAt(event, ['responseObject']));
  const [caller, impersonated] = [
    field('user', 'username') || 'an unknown user',
    field('impersonatedUser', 'username'),
  ];
  const [group, resource] = [field('objectRef', 'apiGroup'), field('objectRef', 'resource')];
  const declared = new URLSearchParams(field('requestURI').split('?')[1]).get('fieldManager');
  return {
    id: field('auditID'),
    time,
    cluster: field('cluster').toLowerCase(),
    verb: field('verb'),
    group,
    apiVersion: [group || [], field('objectRef', 'apiVersion') || 'v1'].flat().join('/'),
    resource,
    subresource: field('objectRef', 'subresource'),
    namespace: group === '' && resource === 'namespaces' ? '' : field('objectRef', 'namespace'),
    name: field('objectRef', 'name') || (textAt(response, ['metadata', 'name']) ?? ''),
    author: impersonated ? { user: impersonated, caller } : { user: caller },
    manager: declared || field('userAgent').split('/')[0] || caller,
    lacksQuery: valueAt(event, ['lacksQuery']) === true,
    code: Number(valueAt(event, ['responseStatus', 'code']) ?? 200),
    message: field('responseStatus', 'message') || field('responseObject', 'message'),
    mutations: mutationsIn(valueAt(event, ['annotations']) ?? {}),
    sentVersion:
      field('objectRef', 'resourceVersion') ||
      (field('verb') === 'update' ? textAt(sent(), ['metadata', 'resourceVersion']) : undefined),
    sent,
    response,
  };
}

function mutationsIn(annotations: object): Mutation[] {
  const noted = (key: string): unknown => parsed(textAt(annotations, [key]) ?? '');
  return Object.keys(annotations).flatMap((name) => {
    const mutation = name.startsWith('mutation.webhook.admission.k8s.io/') ? noted(name) : undefined;
    if (valueAt(mutation, ['mutated']) !== true) return [];
    const webhook = textAt(mutation, ['webhook']) ?? 'unknown';
    const patch = valueAt(noted(name.replace('mutation', 'patch')), ['patch']);
    return { webhook, isGuards: webhook.includes(GUARD_NAME), patch: Array.isArray(patch) ? patch : [] };
  });
}

function objectIn(answer: unknown): object | undefined {
  return isPlainObject(answer) && answer.kind !== 'Status' && answer.metadata ? answer : undefined;
}

function parseEvent(text: string): { event: unknown; sent: () => unknown } {
  // AKS puts a text in the place of a body that is too large.
  const asBody = (value: unknown): unknown => (typeof value === 'object' ? (value ?? undefined) : undefined);
  const start = text.indexOf(REQUEST);
  const end = start < 0 ? -1 : text.indexOf(RESPONSE, start);
  // Where a body has a field of either name, the cut is in the wrong place, and what is left is no event.
  const rest = end < 0 ? undefined : parsed(text.slice(0, start) + text.slice(end));
  // Where an export has sorted the fields, the cut takes the URI along.
  if (valueAt(rest, ['responseObject']) !== undefined && valueAt(rest, ['requestURI']) !== undefined)
    return { event: rest, sent: once(() => asBody(parsed(text.slice(start + REQUEST.length, end)))) };
  const event: unknown = JSON.parse(text);
  return { event, sent: () => asBody(valueAt(event, ['requestObject'])) };
}
