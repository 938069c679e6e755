/** The parts of Kubernetes objects that the guard reads, as they are on the wire. */

export type StringMap = Readonly<Record<string, string>>;

/** The API server stores a null where a client sent one. It counts as empty. */
export interface FieldSet {
  [field: string]: FieldSet | null;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  subresource?: string;
  apiVersion?: string;
  time?: string;
  fieldsV1?: FieldSet;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid?: string;
}

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: StringMap;
  annotations?: StringMap;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
  [field: string]: unknown;
}

export type Location = 'metadata' | 'template';

/** The four maps of an object that hold keys. */
export type KeyField = (typeof KEY_FIELDS)[number];
export const KEY_FIELDS = ['annotations', 'labels', 'template.annotations', 'template.labels'] as const;

/** The API server refuses a map of annotations whose keys and values take more. */
export const ANNOTATION_BYTES = 256 * 1024;

export const GUARD_NAME = 'annotation-guard';
export const MANAGED_BY = 'app.kubernetes.io/managed-by';
export const MARKER_KEY = 'annotation-guard/ignored-keys';
/** What `probe` writes. The catalogue protects it from every rule. */
export const CANARY_KEY = 'annotation-guard/probe';

export function groupOf(apiVersion: string): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

/** Own properties only: "constructor" is a legal annotation key and label. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  let node = root;
  for (const field of path) {
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, field)) return undefined;
    node = (node as Record<string, unknown>)[field];
  }
  return node;
}

export function textAt(root: unknown, path: readonly string[]): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' ? value : undefined;
}

/** The object that holds `value` at `path`: a merge patch for one field. */
export function nest(path: readonly string[], value: unknown): Record<string, unknown> {
  return path.reduceRight<unknown>((inner, field) => ({ [field]: inner }), value) as Record<string, unknown>;
}

const METADATA_PATH = ['metadata', 'annotations'];
const TEMPLATE_PATH = ['spec', 'template', ...METADATA_PATH];
const CRON_JOB_TEMPLATE_PATH = ['spec', 'jobTemplate', ...TEMPLATE_PATH];

export function annotationsPath(kind: string, location: Location): readonly string[] {
  if (location === 'metadata') return METADATA_PATH;
  return kind === 'CronJob' ? CRON_JOB_TEMPLATE_PATH : TEMPLATE_PATH;
}

export function jsonPointer(...segments: readonly string[]): string {
  return segments.map((segment) => `/${segment.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
