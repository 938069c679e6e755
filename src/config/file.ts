import { attempt } from 'es-toolkit';
import {
  combineLatest,
  distinctUntilChanged,
  EMPTY,
  exhaustMap,
  filter,
  interval,
  map,
  merge,
  pairwise,
  share,
  skip,
  skipWhile,
  startWith,
  tap,
  type Observable,
} from 'rxjs';
import { messageOf } from '../errors.ts';
import { decode, fileLabel, MEBIBYTE, readAll, readChunks } from '../files.ts';
import { textAt, type KubeObject } from '../objects/objects.ts';
import { MINUTE } from '../time.ts';
import { YamlFile } from './parse.ts';

export const CONFIG_KEY = 'config.yaml';
export const ASK_FOR_DEFAULTS = 'If you want the defaults, write "version: 1".';

export function readConfigBytes(path: string): Promise<Buffer> {
  const cure = 'That is all that a ConfigMap holds. Replace lists of keys with patterns.';
  return readAll(readChunks(path), fileLabel(path), MEBIBYTE, cure);
}

export function readConfigText(path: string): Promise<string> {
  return readConfigBytes(path).then(decode);
}

/** As `readConfigText` gives it from a mount. kubectl stores a file in UTF-16 as binary data. */
export function configTextIn(configMap: KubeObject): string | undefined {
  const [text, binary] = ['data', 'binaryData'].map((field) => textAt(configMap, [field, CONFIG_KEY]));
  return text === undefined ? binary && decode(Buffer.from(binary, 'base64')) : decode(Buffer.from(text));
}

export type Reload<Loaded> = { readonly config: Loaded } | { readonly refused: string };

interface Reading {
  readonly text?: string;
  readonly problem?: string;
}

// The kubelet swaps a symlink two levels up, which file watchers miss. Reading the path again cannot miss it.
const READ_EVERY = 500;
// A kubelet updates a mount within its sync period and the age of its cache: two minutes by default.
const MOUNT_LAG = 5 * MINUTE;

/** Nothing but comments, document markers and `null`, which is what yq prints for a path that is absent. */
export function isBlank(text: string): boolean {
  return attempt(() => new YamlFile(text).document === undefined)[1] ?? false;
}

function same(one: Reading, other: Reading): boolean {
  return one.text === other.text && one.problem === other.problem;
}

/** The file's readings, with each text of the ConfigMap that it is a mount of, which the API server has sooner. */
function aheadOfMount(
  file$: Observable<Reading>,
  initial: Reading,
  texts$: Observable<string | undefined>,
): Observable<Reading> {
  let awaited: { text: string; until: number }[] = [];
  let isWatched = false;
  const early$ = combineLatest([texts$, file$.pipe(startWith(initial))]).pipe(
    // Until the two have agreed, the file may be from another volume.
    skipWhile(([text, file]) => text === undefined || text !== file.text),
    map(([text]) => text),
    distinctUntilChanged(),
    skip(1),
    tap((text) => (isWatched = text !== undefined)),
    filter((text) => text !== undefined),
    tap((text) => (awaited = [...awaited.slice(-15), { text, until: Date.now() + MOUNT_LAG }])),
    map((text) => ({ text })),
  );
  const isNews = ({ text }: Reading): boolean => {
    // A mount that is catching up must not bring back a version that has been replaced, or one that the watch skipped.
    awaited = awaited.filter(({ until }) => Date.now() < until);
    const index = awaited.findIndex((each) => each.text === text);
    const isOld = index >= 0 || (isWatched && awaited.length > 0);
    awaited = isOld ? awaited.slice(index + 1) : [];
    return !isOld;
  };
  return merge(file$.pipe(filter(isNews)), early$);
}

/** Each later version of the file, once it has stopped changing. `configMap$` has its ConfigMap's text, if seen. */
export function configReloads<Loaded>(
  path: string,
  initialText: string,
  load: (text: string) => Loaded,
  configMap$: Observable<string | undefined> = EMPTY,
): Observable<Reload<Loaded>> {
  const read = (): Promise<Reading> =>
    readConfigText(path).then(
      (text) => ({ text }),
      (error) => ({ problem: messageOf(error) }),
    );

  const toReload = ({ text, problem = '' }: Reading): Reload<Loaded> => {
    if (text === undefined) return { refused: problem };
    // An interrupted save leaves nothing, or only the opening comment, and the defaults allow nothing.
    if (isBlank(text) && text !== initialText)
      return {
        refused: `${path} has become empty, and a restart may enforce the defaults. ${ASK_FOR_DEFAULTS}`,
      };
    try {
      return { config: load(text) };
    } catch (error) {
      return { refused: messageOf(error) };
    }
  };

  const initial: Reading = { text: initialText };
  const changes = (readings$: Observable<Reading>): Observable<Reading> =>
    readings$.pipe(startWith(initial), distinctUntilChanged(same), skip(1));
  const file$ = interval(READ_EVERY).pipe(
    exhaustMap(read),
    pairwise(),
    // Half of a file can be valid, and lack its "allow" entries.
    filter(([earlier, later]) => same(earlier, later)),
    map(([, later]) => later),
    changes,
    share(),
  );
  return aheadOfMount(file$, initial, configMap$).pipe(changes, map(toReload));
}
