/** Lets the commands that read saved objects read a recording too. */
import type { Tools } from '../../tools/tools.ts';
import { groupBy, uniqBy } from 'es-toolkit';
import type { Chunks } from '../../files.ts';
import type { Subject } from '../../objects/subject.ts';
import { worstFirst, type Risk } from '../../diagnosis/risk.ts';
import type { SavedObject } from '../saved/schema.ts';
import { idOf } from './events.ts';
import { Replay } from './replay.ts';
import { WatchSession, type Observation } from './session.ts';

export interface Recording {
  /** The last version of each. */
  readonly objects: readonly SavedObject[];
  readonly observations: readonly Observation[];
  readonly notes: readonly string[];
}

/** No Kubernetes object starts like a watch event, in kubectl's order of fields or in jq's. */
export function startsLikeRecording(head: string): boolean {
  return /^\s*\{\s*("type"\s*:\s*"(ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)"|"object"\s*:\s*\{)/.test(head);
}

export async function readRecording(chunks: Chunks, label: string, tools: Tools): Promise<Recording> {
  const session = new WatchSession(tools);
  for await (const event of new Replay(label, {}).read(chunks)) session.observe(event);
  return {
    objects: session.lastVersions().map((object) => object.unpack()),
    observations: session.observations(),
    notes: [...session.notes],
  };
}

/** Adds what was observed to the risks of a stored object. It takes the place of a prediction for the same key. */
export function mergerOf(observations: readonly Observation[]): (subject: Subject, risks: Risk[]) => Risk[] {
  const identify = ({ type, namespace, name }: Subject): string => idOf(type, namespace, name);
  const byObject = groupBy(observations, ({ seen }) => identify(seen.subject));
  return (subject, risks) => {
    const observed = byObject[identify(subject)]?.map(({ risk }) => risk);
    return observed
      ? uniqBy([...observed, ...risks], ({ field, key }) => `${field} ${key}`).sort(worstFirst)
      : risks;
  };
}
