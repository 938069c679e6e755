/** Reads from a Warning Event that a write was refused. */
import { textAt, valueAt, type KubeObject } from '../objects/objects.ts';

export interface RefusedWrite {
  /** The object that the Event is about, which is often the owner's resource. */
  readonly on: { readonly kind: string; readonly namespace: string; readonly name: string };
  /** It can hold values, so it is only searched. */
  readonly message: string;
  /** The webhook or the policy, in words. */
  readonly by?: string;
  /** The name of the object that was written, if the message has it. */
  readonly target?: string;
  readonly count: number;
  readonly time?: string;
}

const REFUSED = /denied (the )?request|" is (invalid|forbidden)|is immutable/;
const DENIER = /admission webhook \\?"([\w.-]+)\\?"|ValidatingAdmissionPolicy '([\w.-]+)'/;
const TARGET = /"([\w.:-]+)\\?" is (?:invalid|forbidden)/;

export function denierIn(message: string): string | undefined {
  const [, webhook, policy] = DENIER.exec(message) ?? [];
  return webhook ? `the admission webhook "${webhook}"` : policy && `the admission policy "${policy}"`;
}

/** It takes an Event of either API group. */
export function refusalIn(event: KubeObject): RefusedWrite | undefined {
  const message = textAt(event, ['message']) ?? textAt(event, ['note']) ?? '';
  if (event.type !== 'Warning' || !REFUSED.test(message)) return undefined;
  const about = (field: string): string => textAt(event.involvedObject ?? event.regarding, [field]) ?? '';
  return {
    on: { kind: about('kind'), namespace: about('namespace'), name: about('name') },
    message,
    by: denierIn(message),
    target: TARGET.exec(message)?.[1],
    count: Number(valueAt(event, ['series', 'count']) ?? event.count ?? event.deprecatedCount) || 1,
    time:
      textAt(event, ['series', 'lastObservedTime']) ??
      textAt(event, ['lastTimestamp']) ??
      textAt(event, ['deprecatedLastTimestamp']) ??
      textAt(event, ['eventTime']),
  };
}
