import { once } from 'es-toolkit';
import * as z from 'zod';
import { APPLICATION_GROUP } from '../../policy/membership.ts';
import { BUILT_IN_KINDS } from '../../objects/kinds.ts';
import { annotationsPath, groupOf, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';

export type SavedObject = KubeObject & { apiVersion: string; kind: string };

export const HOW_TO_SAVE = 'Save it with "kubectl get -o yaml --show-managed-fields".';
const UNNAMED = '(unnamed)';
// Ten times the depth of the largest CRDs' schemas. A few thousand levels end whatever walks the object.
export const MOST_LEVELS = 500;

const SPELLINGS = new Map(BUILT_IN_KINDS.map(({ group, kind }) => [`${group} ${kind.toLowerCase()}`, kind]));

// This and `scalar` try the usual form first, since zod's transforms are several times as slow as its checks.
function omittable<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.output<Schema> | undefined> {
  return schema.nullish().overwrite((value) => value ?? undefined) as z.ZodType<z.output<Schema> | undefined>;
}

// People leave numbers and booleans unquoted in JSON that they have not applied yet.
const unquoted = z.union([z.number(), z.boolean(), z.null()]).transform((value) => String(value ?? ''));
const scalar = z.union([z.string(), unquoted], { error: 'expected text' });
const stringMap = omittable(z.record(z.string(), scalar));
const text = omittable(scalar);

const objectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({
    // A manifest may leave the name to generateName.
    name: text.transform((name) => name || UNNAMED),
    namespace: text,
    uid: text,
    resourceVersion: text,
    creationTimestamp: text,
    deletionTimestamp: text,
    labels: stringMap,
    annotations: stringMap,
    finalizers: omittable(z.array(z.string())),
    ownerReferences: omittable(
      z.array(z.object({ apiVersion: z.string(), kind: z.string(), name: scalar, uid: text })),
    ),
    managedFields: omittable(
      z.array(
        z.object({ manager: text, operation: text, time: text, fieldsV1: omittable(z.looseObject({})) }),
      ),
    ),
  }),
});

const requirement = z.object({ key: z.string(), operator: z.string(), values: omittable(z.array(scalar)) });
const applicationSchema = objectSchema.extend({
  spec: omittable(
    z.object({
      componentKinds: omittable(z.array(z.object({ kind: text }))),
      selector: omittable(
        z.object({ matchLabels: stringMap, matchExpressions: omittable(z.array(requirement)) }),
      ),
    }),
  ),
});

// Compiled, they check an object about twice as fast.
const compiled = once(() => ({ object: z.compile(objectSchema), map: z.compile(stringMap) }));

/** The object with only text where text belongs, or else what is wrong with it, to follow its place in a message. */
export function toObject(item: unknown): SavedObject | string {
  const apiVersion = textAt(item, ['apiVersion']) ?? '';
  const kind = spelledKind(apiVersion, textAt(item, ['kind']));
  if (kind === 'Status' && apiVersion === 'v1') {
    const message = textAt(item, ['message']) ?? 'no message';
    return `is an error from the API server: ${message}. Fix that, and save it again.`;
  }
  if (!kind && valueAt(item, ['metadata'])) {
    return `has no "kind", and neither its list nor the file's name gives one. ${HOW_TO_SAVE}`;
  }

  if (!kind && valueAt(item, ['items']))
    return `is a list without its "kind", so it may be cut short. ${HOW_TO_SAVE}`;

  const isApplication = kind === 'Application' && groupOf(apiVersion) === APPLICATION_GROUP;
  const result = (isApplication ? applicationSchema : compiled().object).safeParse(item);
  if (!result.success)
    return notAnObject(result.error.issues[0]?.path ?? [], result.error.issues[0]?.message);

  const path = annotationsPath(kind, 'template');
  const template = compiled().map.safeParse(valueAt(item, path));
  if (!template.success) return notAnObject(path, 'expected a mapping of texts');
  if (template.data) Object.assign(valueAt(item, path) as object, template.data);
  return Object.assign(result.data, { kind }) as SavedObject;
}

function spelledKind(apiVersion: string, typed = ''): string {
  return SPELLINGS.get(`${groupOf(apiVersion)} ${typed.toLowerCase()}`) ?? typed;
}

export function isTooDeep(node: unknown, levels = MOST_LEVELS): boolean {
  if (typeof node !== 'object' || node === null) return false;
  return levels === 0 || Object.values(node).some((inner) => isTooDeep(inner, levels - 1));
}

function notAnObject(path: readonly PropertyKey[], message = ''): string {
  const problem =
    path.length > 0 ? `${path.join('.')}: ${message.replace('Invalid input: ', '')}` : 'it is not a mapping';
  return `is not a Kubernetes object (${problem}). ${HOW_TO_SAVE}`;
}
