import { groupBy, mapAsync, uniq } from 'es-toolkit';
import type { Config } from '../../config/schema.ts';
import { examine, type Examination, type Examined } from '../../sources/findings.ts';
import { InstalledConfigs, type InstalledConfig } from '../../sources/guards/configs.ts';
import { coveringHome, NAMESPACES_AT_ONCE } from '../../sources/guards/coverage.ts';
import type { Source } from '../../sources/source.ts';
import { printable } from '../../text/escape.ts';
import { shortList } from '../../text/phrases.ts';
import { targetsOf } from './across.ts';
import { configFrom } from './configuration.ts';
import { allowlistNotes, chooseJudging, type Judging } from './judging.ts';
import { noteIgnoredConfig, openSource, type SourceOptions } from './source.ts';

export interface Survey extends Omit<Judging, 'notes'> {
  readonly source: Source;
  readonly objects: readonly Examined[];
  /** With -A --installed: the namespaces that were judged by the configuration of a guard that covers them. */
  readonly covered?: readonly string[];
}

/** Every object that the options name, judged by the configuration that they name. */
export async function survey(options: SourceOptions, examination: Examination): Promise<Survey> {
  const surveyed = await (options.installed && options.allNamespaces ? byInstalledGuards : byOneConfig)(
    options,
    examination,
  );
  const { config, configFor, objects, source } = surveyed;
  const audited = uniq(objects.map(({ subject }) => subject.namespace)).filter(
    (each) => configFor(each).mode !== config.mode,
  );
  if (audited.length > 0)
    source.notes.add(
      `The guard is in audit mode in ${shortList(audited)}. It changes nothing there, whatever the action.`,
    );
  return surveyed;
}

async function byOneConfig(options: SourceOptions, examination: Examination): Promise<Survey> {
  const judging = await chooseJudging(options);
  const source = await openSource(options, judging.config);
  noteIgnoredConfig(source, options);
  for (const note of judging.notes) source.notes.add(note);
  const { config, configFor } = judging;
  return { ...judging, source, objects: await examine(source, config, { ...examination, configFor }) };
}

interface Guarded extends InstalledConfig {
  readonly namespace: string;
  readonly home: string;
  readonly takenUp: boolean;
}

/** Each guard has its own kinds and rules, so the cluster is read again for each. */
async function byInstalledGuards(options: SourceOptions, examination: Examination): Promise<Survey> {
  const builtIn = configFrom('');
  const everywhere = await openSource(options, builtIn);
  const guarded = await guardedNamespaces(options);
  const byName = new Map(guarded.map((each) => [each.namespace, each]));
  const configFor = (namespace: string): Config => byName.get(namespace)?.config ?? builtIn;

  const subjects = everywhere.subjects.filter(({ namespace }) => !byName.has(namespace));
  let objects = await examine({ ...everywhere, subjects }, builtIn, { ...examination, configFor });
  let applicationsRefusal = objects.some(({ findings }) => findings.some(({ undecided }) => undecided))
    ? everywhere.applicationsRefusal
    : undefined;

  for (const [first, ...others] of Object.values(groupBy(guarded, ({ home }) => home))) {
    if (!first?.config) {
      console.error(
        printable(`error: the namespaces of the guard in "${first?.home}" are left out: ${first?.invalid}`),
      );
      process.exitCode = 2;
      continue;
    }
    const where = others.length > 0 ? {} : { namespace: first.namespace, allNamespaces: false };
    const source = await openSource({ ...options, ...where }, first.config);
    const own = source.subjects.filter(({ namespace }) => byName.get(namespace)?.home === first.home);
    objects = objects.concat(
      await examine({ ...source, subjects: own }, first.config, { ...examination, configFor }),
    );
    applicationsRefusal ??= source.applicationsRefusal;
    for (const note of source.notes) everywhere.notes.add(note);
  }

  for (const note of guarded.flatMap((each) => allowlistNotes(each.namespace, each)))
    everywhere.notes.add(note);
  const unguarded = uniq(subjects.flatMap(({ namespace }) => namespace || []));
  if (unguarded.length > 0)
    everywhere.notes.add(
      `No guard's configuration was found for ${shortList(unguarded)}, so the built-in one applies there.`,
    );
  const source = { ...everywhere, applicationsRefusal };
  return {
    config: builtIn,
    configFor,
    source,
    objects,
    covered: guarded.filter(({ config, takenUp }) => config && takenUp).map(({ namespace }) => namespace),
    label: "each namespace's installed one",
    guessed: guarded.some(({ partial }) => partial),
  };
}

/** Those whose guard's configuration the user can read, valid or not. */
async function guardedNamespaces(options: SourceOptions): Promise<Guarded[]> {
  const { finder, namespaces } = await targetsOf(options);
  const configs = new InstalledConfigs(finder.objects, configFrom);
  const read = async (namespace: string): Promise<Guarded[]> => {
    const coverage = await finder.coverageOf(namespace);
    const home = coveringHome(coverage);
    const takenUp = coverage.by !== 'not-taken-up';
    return home ? [{ namespace, home, takenUp, ...(await configs.of(namespace, home)) }] : [];
  };
  const all = await mapAsync(namespaces, read, { concurrency: NAMESPACES_AT_ONCE });
  return all.flat().filter(({ config, invalid }) => config ?? invalid);
}
