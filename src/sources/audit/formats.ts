/** The forms in which platforms export an audit log. Each is turned into the API server's own Event. */
import { isPlainObject, omit, pick } from 'es-toolkit';
import { textAt, valueAt } from '../../objects/objects.ts';
import { parsed } from '../watch/json-stream.ts';

// CloudWatch, Azure, Loki and each log shipper wrap events in fields of their own, as objects or as text.
const MOST_WRAPPERS = 10;
const FIELD_OF_A_LOG =
  /\b(auditID|AuditId|protoPayload|stageTimestamp)\\*"\s*:|^[ -]*(auditID|insertId):|"(category|logStream(Name)?)"\s*:\s*"kube-/im;
// As far into a record as the fields that tell it.
const TELLING_LENGTH = 4096;
// A ConfigMap may well hold such a field.
const OBJECT =
  /^[\s[{-]*"?(apiVersion"?\s*:(?!\s*["']?audit\.k8s\.io)|kind"?\s*:(?!\s*["']?Event)|(type|object)"\s*:)/;
/** Google logs a gRPC code in place of the HTTP status. */
const HTTP_CODES: Record<string, number> = { 0: 200, 3: 422, 5: 404, 6: 409, 7: 403, 9: 400, 10: 409 };
const AKS_COLUMNS = {
  auditID: 'AuditId',
  stage: 'Stage',
  verb: 'Verb',
  requestURI: 'RequestUri',
  userAgent: 'UserAgent',
  stageTimestamp: 'StageReceivedTime',
  requestReceivedTimestamp: 'RequestReceivedTime',
  user: 'User',
  impersonatedUser: 'ImpersonatedUser',
  objectRef: 'ObjectRef',
  responseStatus: 'ResponseStatus',
  requestObject: 'RequestObject',
  responseObject: 'ResponseObject',
  annotations: 'Annotations',
  cluster: '_ResourceId',
};

/** A file that begins in the middle of a line is told by its second one. */
export function startsLikeAuditLog(head: string): boolean {
  const afterCut = /^.*\},?[\r\n]/.exec(head)?.[0].length;
  return [0, afterCut ?? 0].some((from) => {
    const text = head.slice(from, from + TELLING_LENGTH).replace(/^#.*/gm, '');
    return FIELD_OF_A_LOG.test(text) && !OBJECT.test(text);
  });
}

/** The events in one record of an export, and the texts that may be one. */
export function* eventsIn(record: unknown, depth = 0): Generator<object | string> {
  if (typeof record === 'string') yield record;
  if (typeof record !== 'object' || record === null || depth > MOST_WRAPPERS) return;
  const has = (field: string): boolean => valueAt(record, [field]) !== undefined;
  if (has('verb') && has('requestURI')) yield record;
  else if (has('protoPayload')) yield fromGke(record);
  else if (has('Verb') && has('RequestUri')) yield fromAks(record);
  else for (const inner of Object.values(record)) yield* eventsIn(inner, depth + 1);
}

/** Azure's command line gives the columns that hold objects as text. */
function fromAks(row: object): object {
  const columns = Object.entries(AKS_COLUMNS).map(([field, column]) => {
    const value = valueAt(row, [column]);
    const isJson = typeof value === 'string' && /^[[{]/.test(value);
    return [field, isJson ? parsed(value) : value] as const;
  });
  return Object.fromEntries(columns);
}

function fromGke(entry: object): object {
  const payload = (...path: string[]): unknown => valueAt(entry, ['protoPayload', ...path]);
  const text = (...path: string[]): string => textAt(entry, ['protoPayload', ...path]) ?? '';
  const body = (name: string): unknown => {
    const value = payload(name);
    return isPlainObject(value) ? omit(value, ['@type']) : value;
  };
  const labels: Record<string, unknown> = { ...(valueAt(entry, ['resource', 'labels']) ?? {}) };
  const [group = '', apiVersion, ...rest] = text('resourceName').split('/');
  const isNamespaced =
    rest[0] === 'namespaces' && rest.length > 2 && !/^(status|finalize)$/.test(rest[2] ?? '');
  const [resource, name, subresource] = isNamespaced ? rest.slice(2) : rest;
  const path = [group === 'core' ? '/api' : `/apis/${group}`, apiVersion, ...rest].join('/');
  return {
    auditID: textAt(entry, ['operation', 'id']) ?? textAt(entry, ['insertId']),
    // The same log holds the calls to Google's own API.
    verb: ['', 'k8s.io'].includes(text('serviceName')) ? text('methodName').split('.').at(-1) : 'other',
    requestURI: path + (valueAt(entry, ['labels', 'command.gke.io/dryRun']) ? '?dryRun=All' : ''),
    lacksQuery: true,
    cluster: Object.values(pick(labels, ['project_id', 'location', 'cluster_name'])).join('/'),
    user: { username: text('authenticationInfo', 'principalEmail') },
    userAgent: text('requestMetadata', 'callerSuppliedUserAgent'),
    objectRef: {
      apiGroup: group === 'core' ? '' : group,
      apiVersion,
      resource,
      subresource,
      namespace: isNamespaced ? rest[1] : undefined,
      name,
    },
    responseStatus: {
      code: HTTP_CODES[Number(payload('status', 'code') ?? 0)] ?? 500,
      message: text('status', 'message'),
    },
    requestObject: body('request'),
    responseObject: body('response'),
    stageTimestamp: textAt(entry, ['timestamp']),
    annotations: valueAt(entry, ['labels']),
  };
}
