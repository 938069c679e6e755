/** The ConfigMaps to which the journal's older entries move, and the journal as a whole. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { attempt, range, uniqBy } from 'es-toolkit';
import * as z from 'zod';
import { UserError } from '../errors.ts';
import { MEBIBYTE } from '../files.ts';
import { hasStatus } from '../kube/errors.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../objects/objects.ts';
import { damaged, decodeSections, encodeSections, parseStored, STATE_NAME } from './format.ts';
import { completeSince, entryId, entrySchema, inOrder, LastRemovals, type JournalEntry } from './journal.ts';
import { decodeState } from './stored.ts';

export const PAGE_PREFIX = `${GUARD_NAME}-journal-`;
/** Fixed, so that a Role can list them. They hold about 130,000 objects with kAppNav's three keys. */
export const JOURNAL_PAGES: readonly string[] = range(1, 33).map((page) => `${PAGE_PREFIX}${page}`);
export const HOW_TO_FREE_PAGES = `Save "annotation-guard history -o json", then delete some of the ConfigMaps ${PAGE_PREFIX}1 to ${JOURNAL_PAGES.at(-1)}.`;

/** Unpacked. JSON can spell an object's 256 KiB of annotations in 1.5 MiB, and an entry is never split. */
export const PAGE_BYTES = 2 * MEBIBYTE;
export const PACKED_BYTES = MEBIBYTE - 1024;

const ENTRIES_KEY = 'entries.jsonl.gz';
const pageSchema = z.object({ oldest: z.number().nullable().default(null) });

/** A page as it is stored: a line of JSON for each entry. Two packed texts, one after the other, are one. */
export interface Page {
  readonly packed: Buffer;
  /** The time of its oldest entry, so that expiry need not unpack it. */
  readonly oldest: number | null;
}

export function pack(entries: readonly JournalEntry[]): Promise<Buffer> {
  return promisify(gzip)(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
}

export function encodePage({ packed, oldest }: Page): Pick<KubeObject, 'data' | 'binaryData'> {
  return { data: encodeSections({ oldest }), binaryData: { [ENTRIES_KEY]: packed.toString('base64') } };
}

export function decodePage(configMap: KubeObject): Page {
  const packed = Buffer.from(textAt(configMap, ['binaryData', ENTRIES_KEY]) ?? '', 'base64');
  return { ...decodeSections(configMap, pageSchema), packed };
}

export async function unpack(configMap: KubeObject): Promise<Buffer> {
  const { packed } = decodePage(configMap);
  if (packed.length === 0) return packed;
  return promisify(gunzip)(packed, { maxOutputLength: PAGE_BYTES }).catch(() => {
    throw damaged(configMap, `"${ENTRIES_KEY}" cannot be unpacked, or holds more than 2 MiB`);
  });
}

export async function entriesIn(configMap: KubeObject, object?: string): Promise<JournalEntry[]> {
  const wanted = object === undefined ? '' : JSON.stringify(object);
  const lines = (await unpack(configMap)).toString().split('\n');
  return lines
    .filter((line) => line && line.includes(wanted))
    .map((line) => {
      const { data } = parseStored(entrySchema, attempt((): unknown => JSON.parse(line))[1]);
      if (!data) throw damaged(configMap, `a line of "${ENTRIES_KEY}" is not a journal entry`);
      return data;
    });
}

export interface Journal {
  /** False if the guard has stored nothing here, or its state was deleted. */
  readonly exists: boolean;
  /** What the guard did, oldest first. */
  readonly entries: readonly JournalEntry[];
  /** Values that were stored first, where the patch is not known to have landed and no later removal has. */
  readonly unconfirmed: readonly JournalEntry[];
  readonly dropped: number;
  /** Before this time it may lack a key's newest value that has not expired. */
  readonly completeSince: number;
  /** Why a page could not be read, for each such page. */
  readonly problems: readonly string[];
}

export type GetConfigMap = (name: string) => Promise<KubeObject | undefined>;

/** The journal of one namespace, or only what it holds of one object. */
export async function readJournal(get: GetConfigMap, { object }: { object?: string } = {}): Promise<Journal> {
  // An entry moves only from the head to a page, so a reader that starts with the head misses none.
  const state = await get(STATE_NAME);
  const head = decodeState(state).journal;
  const pending = (head.pending ?? []).map((entry) => ({ ...entry, unconfirmed: true as const }));
  const pages = await readPages(get, head.pages ?? 0, object);

  const all = [...pages.entries, ...head.entries, ...pending];
  const own = inOrder(uniqBy(all, entryId).filter((entry) => entry.object === (object ?? entry.object)));
  const unconfirmed = own.filter((entry) => entry.unconfirmed);
  const affected = new Set(unconfirmed.map((entry) => entry.object));
  const last = new LastRemovals().add(own.filter((entry) => affected.has(entry.object)));
  return {
    exists: state !== undefined,
    entries: own.filter((entry) => !entry.unconfirmed),
    unconfirmed: unconfirmed.flatMap((entry) => last.newestOf({ ...entry, resourceVersion: undefined })),
    dropped: head.dropped,
    completeSince: completeSince(head, Date.parse(state?.metadata.creationTimestamp ?? ''), Date.now()),
    problems: [
      ...(!state && pages.found ? [`the ConfigMap ${STATE_NAME} is gone, with the newest entries.`] : []),
      ...pages.problems,
    ],
  };
}

/** It looks past the pages that the head counts, since the head may have been deleted, or be one write behind. */
async function readPages(
  get: GetConfigMap,
  counted: number,
  object: string | undefined,
): Promise<{ entries: JournalEntry[]; problems: string[]; found: boolean }> {
  const pages: JournalEntry[][] = [];
  const problems: string[] = [];
  for (const [index, name] of JOURNAL_PAGES.entries()) {
    let configMap: KubeObject | undefined;
    try {
      configMap = await get(name);
      if (configMap) pages.push(await entriesIn(configMap, object));
      else if (index < counted) problems.push(`the ConfigMap ${name} is gone.`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (index < counted || !hasStatus(error, 403)) problems.push(error.message);
    }
    if (!configMap && index >= counted) break;
  }
  return { entries: pages.flat(), problems, found: pages.length > 0 };
}
