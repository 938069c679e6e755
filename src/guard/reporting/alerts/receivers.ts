import * as z from 'zod';
import { textAt } from '../../../objects/objects.ts';
import { alertmanager } from './alertmanager.ts';
import type { Endpoint, Receiver } from './receiver.ts';
import { slack } from './slack.ts';
import { webhook } from './webhook.ts';

const RECEIVERS = [alertmanager, slack, webhook] as const;
const TYPES = RECEIVERS.map((schema) => schema.in.shape.type.value).join(', ');

function withLowerCaseType(entry: unknown): unknown {
  const type = textAt(entry, ['type']);
  return type === undefined ? entry : { ...(entry as object), type: type.trim().toLowerCase() };
}

export const receiverSchema: z.ZodType<Receiver> = z.preprocess(
  withLowerCaseType,
  z.discriminatedUnion('type', RECEIVERS, { error: `write a receiver whose "type" is one of: ${TYPES}.` }),
);

export interface Destination {
  /** Safe to show: it comes from the configuration, never from a URL. */
  readonly label: string;
  readonly receiver: Receiver;
  readonly endpoint: Endpoint;
}

export function destinationsOf(
  receivers: readonly Receiver[],
  environment: NodeJS.ProcessEnv,
): Destination[] {
  const seen = new Map<string, number>();
  return receivers.flatMap((receiver) =>
    receiver.endpoints(environment).map((endpoint) => {
      const name = receiver.name ?? receiver.type;
      const number = (seen.get(name) ?? 0) + 1;
      seen.set(name, number);
      return { label: number === 1 ? name : `${name}-${number}`, receiver, endpoint };
    }),
  );
}
