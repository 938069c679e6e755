import * as z from 'zod';
import { UserError } from '../errors.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../objects/objects.ts';
import { shellCommand } from '../text/commands.ts';

export const STATE_NAME = `${GUARD_NAME}-state`;
export const CONTROL_NAME = `${GUARD_NAME}-control`;
/** On a state ConfigMap: the namespace in which its guard runs, if that guard serves several. */
export const HOME_ANNOTATION = `${GUARD_NAME}/home`;
const FORMAT_VERSION = 1;

// A tenant can write these ConfigMaps. So a check ends at the first fault, and what gets copied has a length.
export const storedTime = z.iso.datetime({ abort: true });
export const storedKey = z.string().max(317, { abort: true });
export const storedObject = z.string().max(2048, { abort: true });

/** Without `abortEarly`, 1 MiB of faulty items makes a million issues. */
export function parseStored<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): z.ZodSafeParseResult<z.output<Schema>> {
  return schema.safeParse(value, { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>);
}

/** Stored data that this release cannot read. Whoever meets it leaves it as it is. */
export class UnreadableState extends UserError {}

export function damaged({ metadata: { name, namespace = '' } }: KubeObject, what: string): UnreadableState {
  return new UnreadableState(
    `the ConfigMap ${name} is damaged: ${what}. Repair it, or save a copy and delete it: ${shellCommand('kubectl', 'delete', 'configmap', '-n', namespace, name)}`,
  );
}

/** Each of the guard's ConfigMaps holds a `version`, and one JSON text for each section of their schema. */
export function decodeSections<Shape extends z.ZodRawShape>(
  configMap: KubeObject | undefined,
  schema: z.ZodObject<Shape>,
): z.output<z.ZodObject<Shape>> {
  if (!configMap || Object.keys(configMap.data ?? {}).length === 0) return schema.parse({});
  const version = Number(textAt(configMap, ['data', 'version']));
  if (version > FORMAT_VERSION) {
    throw new UnreadableState(
      `the ConfigMap ${configMap.metadata.name} has format version ${version}, and this release reads ${FORMAT_VERSION}. Upgrade annotation-guard.`,
    );
  }
  if (version !== FORMAT_VERSION) throw damaged(configMap, 'it has no valid "version"');

  const sections = Object.keys(schema.shape).map((section) => {
    const text = textAt(configMap, ['data', section]);
    try {
      return [section, text === undefined ? undefined : JSON.parse(text)] as [string, unknown];
    } catch {
      throw damaged(configMap, `"${section}" is not JSON`);
    }
  });
  const result = parseStored(schema, Object.fromEntries(sections));
  if (!result.success)
    throw damaged(configMap, `"${result.error.issues[0]?.path.join('.')}" has the wrong shape`);
  return result.data;
}

export function encodeSections(sections: object): Record<string, string> {
  const texts = Object.entries(sections).map(([section, value]) => [section, JSON.stringify(value)] as const);
  return { version: String(FORMAT_VERSION), ...Object.fromEntries(texts) };
}

export function sizeOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value)) + 1;
}

/** The leading items that fit in a section. The rest is never visited. */
export function fitting<Item>(
  items: Iterable<Item>,
  bytes: number,
  size: (item: Item) => number = sizeOf,
): { kept: Item[]; complete: boolean } {
  const kept: Item[] = [];
  let room = bytes;
  for (const item of items) {
    room -= size(item);
    if (room < 0) return { kept, complete: false };
    kept.push(item);
  }
  return { kept, complete: true };
}
