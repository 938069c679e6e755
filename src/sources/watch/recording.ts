/** Lets the commands that read saved objects read a recording too. */
import type { Tools } from '../../tools/tools.ts';
import type { SeenConflict } from '../../diagnosis/conflict/history.ts';
import type { Chunks } from '../../files.ts';
import type { SavedObject } from '../saved/schema.ts';
import { Replay } from './replay.ts';
import { WatchSession } from './session.ts';

export interface Recording {
  readonly isAuditLog?: true;
  /** The last version of each, unpacked one at a time. */
  readonly objects: Iterable<SavedObject>;
  readonly conflicts: readonly SeenConflict[];
  readonly notes: readonly string[];
}

/** No Kubernetes object starts like a watch event, in kubectl's order of fields or in jq's. */
export function startsLikeRecording(head: string): boolean {
  return /^\s*\{\s*("type"\s*:\s*"(ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)"|"object"\s*:\s*\{)/.test(head);
}

export async function readRecording(chunks: Chunks, label: string, tools: Tools): Promise<Recording> {
  const session = new WatchSession(tools);
  const replay = new Replay(chunks, label);
  for await (const event of replay.events()) session.observe(event);
  for (const event of replay.closingNotes()) session.observe(event);
  return recordingOf(session);
}

export function recordingOf(session: WatchSession): Recording {
  return { objects: session.lastVersions(), conflicts: session.seenConflicts(), notes: [...session.notes] };
}
