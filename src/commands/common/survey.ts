/** The objects that `scan`, `explain` and `report` look at, and the configuration by which they judge each namespace. */
import type { Command } from 'commander';
import { differenceBy, flatMapAsync, groupBy, uniq, uniqBy } from 'es-toolkit';
import { ALLOWLIST_NAME, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { qualifiedKind } from '../../objects/kinds.ts';
import { assessmentsOf, examine, type Examination, type Examined } from '../../sources/examine.ts';
import { isJudged, type Input } from '../../sources/input.ts';
import {
  coveringHome,
  NAMESPACES_AT_ONCE,
  type InstalledConfig,
} from '../../sources/installation/installation.ts';
import { shortList } from '../../text/phrases.ts';
import { targetsOf, type Targets } from './across.ts';
import { configFrom } from './configuration.ts';
import { openInput, withAllNamespaces, withInput, withKinds, type InputOptions } from './input.ts';
import {
  chooseConfig,
  configOf,
  findInstalled,
  unreadableConfig,
  withInstalled,
  type ChosenConfig,
} from './installed.ts';
import { printErrors, withConfig } from './options.ts';

export interface Judging extends ChosenConfig {
  readonly input: Input;
  /** With `auditNamespaces` applied, and under --installed the team's allowlist. */
  readonly configFor: (namespace: string) => Config;
  /** Whether the user's rights hide a part of the installed configuration. */
  readonly guessed?: boolean;
}

export interface Survey extends Judging {
  readonly objects: readonly Examined[];
  /** With -A --installed: the namespaces that were judged by the configuration of a guard that covers them. */
  readonly covered?: readonly string[];
}

const USUAL_KINDS =
  "the configuration's, and for risks also workloads, svc, ing, cm, pvc and sa; with -A also clusterrolebindings, pv and crd; with -f, every kind";

export function withSurvey(command: Command): Command {
  return withInstalled(withConfig(withKinds(withAllNamespaces(withInput(command)), USUAL_KINDS)));
}

/** Every object that the options name, judged by the configuration that they name. */
export async function survey(options: InputOptions, examination: Examination): Promise<Survey> {
  const judgeAll = options.installed && options.allNamespaces ? byInstalledGuards : byOneConfig;
  const surveyed = await judgeAll(options, examination);
  const { config, configFor, objects, input } = surveyed;
  const audited = uniq(objects.map(({ subject }) => subject.namespace)).filter(
    (each) => configFor(each).mode !== config.mode,
  );
  if (audited.length > 0)
    input.notes.add(
      `The guard is in audit mode in ${shortList(audited)}. It changes nothing there, whatever the action.`,
    );
  return surveyed;
}

export async function openJudging(options: InputOptions): Promise<Judging> {
  if (options.installed) return openInstalled(options);
  const { config, label } = await chooseConfig(options);
  const input = await openInput(options, config);
  // The defaults may be far from what the guard in the cluster does.
  if (options.config === undefined && input.configured.length > 0)
    input.notes.add(
      `These verdicts come from the built-in configuration, and ignore the one installed for ${shortList(input.configured)}. To use that, ${input.saved ? 'pass its config.yaml with -c' : 'add --installed'}.`,
    );
  if (config.teamAllowlists)
    input.notes.add("These verdicts leave out the teams' allowlists. Only --installed reads them.");
  return { config, label, input, configFor: (namespace) => configIn(namespace, config) };
}

async function openInstalled(options: InputOptions): Promise<Judging> {
  const guard = await findInstalled(options);
  const { installations, namespace, home, file } = guard;
  const config = file ? configOf(guard).config : { ...configFrom(''), teamAllowlists: true };
  const installed = await installations.of(namespace).configFrom(home, config);
  const input = await openInput(options, config, guard);
  noteAllowlist(input, { ...installed, namespace });
  if (!file)
    input.notes.add(
      `These verdicts come from the built-in configuration and the team's allowlist, because ${unreadableConfig(guard)}`,
    );
  if ((await installations.of(namespace).coverage()).by === 'home-only')
    input.notes.add(
      `The guard in "${home}" covers only other namespaces, so it does not act on these verdicts.`,
    );
  return {
    config,
    label: file?.label,
    input,
    guessed: !file || installed.partial,
    // Saved objects can be of other namespaces, whose teams have other allowlists.
    configFor: (each) => (each === namespace && installed.config ? installed.config : configIn(each, config)),
  };
}

type Installed = InstalledConfig & { readonly namespace: string };

function noteAllowlist({ notes }: Input, { namespace, partial, invalidAllowlist }: Installed): void {
  if (partial)
    notes.add(
      `You may not read ConfigMap ${namespace}/${ALLOWLIST_NAME}, so these verdicts leave out the team's allowlist.`,
    );
  if (invalidAllowlist)
    notes.add(`"${namespace}" is in audit mode until its allowlist is valid: ${invalidAllowlist}`);
}

async function byOneConfig(options: InputOptions, examination: Examination): Promise<Survey> {
  const judging = await openJudging(options);
  const { input, config, configFor } = judging;
  return { ...judging, objects: await examine(input, config, { ...examination, configFor }) };
}

interface Guarded extends Installed {
  readonly home: string;
  readonly takenUp: boolean;
}

/** Each guard has its own kinds and rules, so the objects are read again for each. */
async function byInstalledGuards(options: InputOptions, examination: Examination): Promise<Survey> {
  const builtIn = configFrom('');
  const targets = await targetsOf(options);
  const everywhere = await openInput(options, builtIn, targets);
  const guarded = await guardedNamespaces(targets);
  const byName = new Map(guarded.map((each) => [each.namespace, each]));
  const configFor = (namespace: string): Config => byName.get(namespace)?.config ?? builtIn;

  const subjects = everywhere.subjects.filter(({ namespace }) => !byName.has(namespace));
  let objects = await examine({ ...everywhere, subjects }, builtIn, { ...examination, configFor });
  let applicationsRefusal = assessmentsOf(objects).some(({ finding }) => finding?.undecided)
    ? everywhere.applicationsRefusal
    : undefined;

  const judged = [...(everywhere.resources ?? [])];
  for (const [first, ...others] of Object.values(groupBy(guarded, ({ home }) => home))) {
    if (!first?.config) {
      printErrors([`the namespaces of the guard in "${first?.home}" are left out: ${first?.invalid}`]);
      continue;
    }
    const where = others.length > 0 ? {} : { namespace: first.namespace, allNamespaces: false };
    const input = await openInput({ ...options, ...where }, first.config, targets);
    const own = input.subjects.filter(({ namespace }) => byName.get(namespace)?.home === first.home);
    objects = objects.concat(
      await examine({ ...input, subjects: own }, first.config, { ...examination, configFor }),
    );
    judged.push(...(input.resources ?? []));
    applicationsRefusal ??= input.applicationsRefusal;
    for (const note of input.notes) everywhere.notes.add(note);
  }

  for (const each of guarded) noteAllowlist(everywhere, each);
  const unguarded = uniq(subjects.flatMap((each) => (isJudged(everywhere, each) && each.namespace) || []));
  if (unguarded.length > 0)
    everywhere.notes.add(
      `No guard's configuration was found for ${shortList(unguarded)}, so the built-in one applies there.`,
    );
  return {
    config: builtIn,
    configFor,
    input: {
      ...everywhere,
      applicationsRefusal,
      resources: uniqBy(judged, qualifiedKind),
      riskResources: differenceBy(everywhere.riskResources ?? [], judged, qualifiedKind),
    },
    objects,
    covered: guarded.filter(({ config, takenUp }) => config && takenUp).map(({ namespace }) => namespace),
    label: "each namespace's installed one",
    guessed: guarded.some(({ partial }) => partial),
  };
}

/** Those whose guard's configuration the user can read, valid or not. */
function guardedNamespaces({ installations, namespaces }: Targets): Promise<Guarded[]> {
  const read = async (namespace: string): Promise<Guarded[]> => {
    const coverage = await installations.of(namespace).coverage();
    const home = coveringHome(coverage);
    const installed = home ? await installations.of(namespace).configFrom(home) : {};
    if (!home || !(installed.config ?? installed.invalid)) return [];
    return [{ namespace, home, takenUp: coverage.by !== 'not-taken-up', ...installed }];
  };
  return flatMapAsync(namespaces, read, { concurrency: NAMESPACES_AT_ONCE });
}
