/** The configuration by which `scan`, `explain` and `report` judge each namespace. */
import { ALLOWLIST_NAME, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { InstalledConfigs, type InstalledConfig } from '../../sources/guards/configs.ts';
import { configFrom } from './configuration.ts';
import {
  chooseConfig,
  findInstalled,
  unreadableConfig,
  type ChosenConfig,
  type ConfigOptions,
} from './installed.ts';

export interface Judging extends ChosenConfig {
  /** With `auditNamespaces` applied, and under --installed the team's allowlist. */
  readonly configFor: (namespace: string) => Config;
  readonly notes: readonly string[];
  /** Whether the user's rights hide a part of the installed configuration. */
  readonly guessed?: boolean;
}

export async function chooseJudging(options: ConfigOptions): Promise<Judging> {
  if (!options.installed) {
    const { config, label } = await chooseConfig(options);
    const notes = config.teamAllowlists
      ? ["These verdicts leave out the teams' allowlists. Only --installed reads them."]
      : [];
    return { config, label, notes, configFor: (namespace) => configIn(namespace, config) };
  }

  const guard = await findInstalled(options);
  const { finder, namespace, home, file } = guard;
  const config = file ? configFrom(file.text, file.label) : { ...configFrom(''), teamAllowlists: true };
  const configs = new InstalledConfigs(finder.objects, () => config);
  const installed = await (file ? configs.of(namespace, home) : configs.applied(namespace, config));
  const notes = allowlistNotes(namespace, installed);
  if (!file)
    notes.push(
      `These verdicts come from the built-in configuration and the team's allowlist, because ${unreadableConfig(guard)}`,
    );
  if ((await finder.coverageOf(namespace)).by === 'home-only')
    notes.push(`The guard in "${home}" covers only other namespaces, so it does not act on these verdicts.`);
  return {
    config,
    label: file?.label,
    notes,
    guessed: !file || installed.partial,
    // Saved objects can be of other namespaces, whose teams have other allowlists.
    configFor: (each) => (each === namespace && installed.config ? installed.config : configIn(each, config)),
  };
}

export function allowlistNotes(namespace: string, { partial, invalidAllowlist }: InstalledConfig): string[] {
  if (partial)
    return [
      `You may not read ConfigMap ${namespace}/${ALLOWLIST_NAME}, so these verdicts leave out the team's allowlist.`,
    ];
  return invalidAllowlist
    ? [`"${namespace}" is in audit mode until its allowlist is valid: ${invalidAllowlist}`]
    : [];
}
