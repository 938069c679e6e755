import { format, resolveConfig } from 'prettier';
import * as z from 'zod';
import { schema } from '../src/commands/common/configuration.ts';

export const SCHEMA_PATH = new URL('../config/schema.json', import.meta.url);

/** What config/schema.json must hold. */
export async function schemaText() {
  const jsonSchema = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
  return format(JSON.stringify(jsonSchema), { ...(await resolveConfig(SCHEMA_PATH)), parser: 'json' });
}
