import { LONGEST_KEY } from '../../objects/catalogue.ts';
import { compilePatterns } from '../../objects/patterns.ts';
import { perSubject } from '../../objects/per-subject.ts';
import type { Subject } from '../../objects/subject.ts';
import { CONTROLLERS } from './controllers.ts';
import { INJECTORS } from './injectors.ts';
import { RESTARTERS } from './restarters.ts';
import type { Writer } from './writer.ts';

export const WRITERS: readonly Writer[] = [...RESTARTERS, ...INJECTORS, ...CONTROLLERS];

const compiled = WRITERS.map((writer) => ({
  writer,
  keys: compilePatterns(writer.keys ?? []),
  companions: compilePatterns(writer.companions ?? []),
}));

interface Match {
  readonly writer?: Writer;
  /** The tool that writes this key beside its own. */
  readonly companionOf?: Writer;
}

// A namespace repeats a few keys on all of its objects, and each risk asks several times.
const recentKeys = new Map<string, Match>();
const MOST_RECENT_KEYS = 500;

function match(key: string): Match {
  const found = recentKeys.get(key) ?? {
    writer: compiled.find(({ keys }) => keys.matches(key))?.writer,
    companionOf: compiled.find(({ companions }) => companions.matches(key))?.writer,
  };
  if (recentKeys.size >= MOST_RECENT_KEYS) recentKeys.clear();
  if (key.length <= LONGEST_KEY) recentKeys.set(key, found);
  return found;
}

/** The tool that a key gives away. The subject tells whether a key that people write too came from a tool. */
export function writerOfKey(key: string, subject?: Subject): Writer | undefined {
  const { writer, companionOf } = match(key);
  return writer ?? (subject && companionOf && writersOn(subject).has(companionOf) ? companionOf : undefined);
}

const writersOn: (subject: Subject) => ReadonlySet<Writer | undefined> = perSubject(
  ({ annotations }) => new Set(annotations.map(({ key }) => writerOfKey(key))),
);

/** The tool whose webhook adds this key, for a key that is known to have come at admission. */
export function injectorOfKey(key: string): Writer | undefined {
  return WRITERS.find(({ injects }) => injects?.includes(key));
}

/** The tool behind a change of another field, such as `spec.template.spec.containers[main].env[STAKATER_X]`. */
export function writerOfPath(path: string, managers: readonly string[]): Writer | undefined {
  return WRITERS.find(
    (writer) => writer.paths?.test(path) && managers.some((each) => writer.managers?.includes(each)),
  );
}
