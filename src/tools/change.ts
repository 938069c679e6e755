/** A fix that is a write to the cluster, as a value. The diff, the patch and the manifest for Git all follow from it. */
import { isEqual, toMerged } from 'es-toolkit';
import type { Kind } from '../objects/kinds.ts';
import { groupOf, nest, valueAt, type KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';

/** Without a namespace or a name it means every one. */
export interface ResourceQuery extends Pick<Kind, 'group' | 'kind'> {
  readonly namespace?: string;
  readonly name?: string;
}

export interface Edit {
  /** Of a list, of a text with commas, or of one key in a map. */
  readonly path: readonly string[];
  readonly operation: 'list' | 'comma-list' | 'declare' | 'remove';
  /** What to add, or the value to declare if that is known. */
  readonly entry?: unknown;
}

export interface Change {
  /** Without a name, it is not known which resource of that kind counts. */
  readonly target: ResourceQuery;
  readonly edits: readonly Edit[];
  /** Whether pods may restart. */
  readonly restarts?: boolean;
  /** What else it applies to, to follow "It also applies to". */
  readonly reach?: string;
  /** What a person must still do. */
  readonly afterwards?: string;
  /** The field manager, where the owner minds which one writes. */
  readonly manager?: string;
}

/** One field of a resource, before and after the edits. An absent one is undefined. */
export interface EditedField {
  readonly path: readonly string[];
  readonly before: unknown;
  readonly after: unknown;
}

export function queryFor({ type: { group, kind }, namespace, name }: Subject): ResourceQuery {
  return { group, kind, namespace, name };
}

export function findResource(
  { group, kind, namespace, name }: ResourceQuery,
  resources: readonly KubeObject[] = [],
): KubeObject | undefined {
  return resources.find(
    (each) =>
      each.kind === kind &&
      groupOf(each.apiVersion ?? '') === group &&
      each.metadata.name === name &&
      // A saved manifest often names no namespace.
      (each.metadata.namespace ?? namespace) === namespace,
  );
}

export function editedFields(resource: KubeObject, edits: readonly Edit[]): EditedField[] {
  const fields = new Map<string, EditedField>();
  for (const edit of edits) {
    const [id, before] = [JSON.stringify(edit.path), valueAt(resource, edit.path) ?? undefined];
    const current = fields.has(id) ? fields.get(id)?.after : before;
    fields.set(id, { path: edit.path, before, after: edited(current, edit) });
  }
  return [...fields.values()];
}

function edited(value: unknown, { operation, entry }: Edit): unknown {
  switch (operation) {
    case 'list': {
      const list = (value ?? []) as unknown[];
      // JSON drops the fields that are undefined, as the API server does.
      const plain: unknown = JSON.parse(JSON.stringify(entry));
      return list.some((each) => isEqual(each, plain)) ? list : [...list, plain];
    }
    case 'comma-list': {
      const text = (value ?? '') as string;
      // An operator that does not trim would not match an entry that has a space before it.
      if (text.split(',').includes(entry as string)) return text;
      return text.trim() === '' ? entry : `${text.trimEnd().replace(/,$/, '')},${String(entry)}`;
    }
    case 'declare':
      return entry;
    case 'remove':
      return undefined;
  }
}

export function differs({ before, after }: EditedField): boolean {
  return !isEqual(before, after);
}

/** As a merge patch. That replaces a list, so each list is whole. */
export function patchOf(fields: readonly EditedField[]): Record<string, unknown> {
  return fields.reduce((patch, { path, after }) => toMerged(patch, nest(path, after ?? null)), {});
}
