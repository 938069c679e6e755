import type { Receiver } from '../../guard/reporting/alerts/receiver.ts';
import { receiverSchema } from '../../guard/reporting/alerts/receivers.ts';
import { readConfigText } from '../../config/file.ts';
import { configSchema, parseConfig, type Config } from '../../config/schema.ts';
import { fileLabel } from '../../files.ts';

export const schema = configSchema(receiverSchema);

export const DEFAULT_SOURCE = 'the default configuration';

export function configFrom(text: string, path = DEFAULT_SOURCE): Config<Receiver> {
  return parseConfig(text, fileLabel(path), schema);
}

/** The manifests set this in the guard's container. */
export function podConfigPath(): string | undefined {
  return process.env.ANNOTATION_GUARD_POD_CONFIG || undefined;
}

export async function loadConfig(path = podConfigPath()): Promise<Config<Receiver>> {
  return configFrom(path === undefined ? '' : await readConfigText(path), path);
}
