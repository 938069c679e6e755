import { isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import { Command } from 'commander';
import { attempt, uniq } from 'es-toolkit';
import { isBlank, readConfigBytes } from '../config/file.ts';
import {
  ALLOWLIST_KEY,
  allowlistLabel,
  allowlistTextIn,
  NOT_UTF8,
  parseAllowlist,
} from '../config/namespaces.ts';
import { YamlFile } from '../config/parse.ts';
import type { Config } from '../config/schema.ts';
import { BUILT_IN_TOOLS } from '../config/tools.ts';
import { caseWarnings, configWarnings, entryWarnings } from '../config/warnings.ts';
import { messageOf, UserError } from '../errors.ts';
import { decode, fileLabel } from '../files.ts';
import { found } from '../sources/reader.ts';
import type { ClusterOptions } from '../kube/kubeconfig.ts';
import { valueAt } from '../objects/objects.ts';
import { printable } from '../text/escape.ts';
import { shortList } from '../text/phrases.ts';
import { configFrom, DEFAULT_SOURCE } from './common/configuration.ts';
import { findInstalled, unreadableConfig, withInstalled } from './common/installed.ts';
import { collect, examples, print, printErrors, withCluster } from './common/options.ts';
import { printNotes } from '../views/terminal/output.ts';

interface CheckOptions extends ClusterOptions {
  readonly installed?: boolean;
  readonly config?: string[];
  readonly allowlist?: string[];
  readonly strict?: boolean;
}

interface Checked {
  readonly label: string;
  readonly warnings: readonly string[];
  readonly summary: readonly string[];
}

export function command(): Command {
  return withInstalled(withCluster(new Command('check')))
    .description('validate configurations and team allowlists; exit 2 if one is invalid')
    .argument('[file...]', 'the same as -c')
    .option('-c, --config <file>', 'a configuration, or - for standard input (repeatable)', collect)
    .option('--allowlist <file>', `a team's ${ALLOWLIST_KEY}, or - (repeatable)`, collect)
    .option('--strict', 'exit 2 on a warning too')
    .addHelpText(
      'after',
      examples(
        'annotation-guard check -c guard.yaml',
        'annotation-guard check --strict namespaces/*.yaml',
        'annotation-guard check --allowlist allow.yaml',
        'annotation-guard init -n shop | annotation-guard check -c -',
      ),
    )
    .action(check);
}

async function check(files: string[], options: CheckOptions): Promise<void> {
  const { config = [], allowlist = [], strict = false, installed } = options;
  const paths = uniq([...config, ...files]);
  for (const path of paths) await report(async () => checkFile(await readConfigBytes(path), path), strict);
  for (const path of uniq(allowlist))
    await report(async () => checkAllowlist(await readConfigBytes(path), fileLabel(path)), strict);
  if (installed) await checkInstalled(options, strict);
  else if (paths.length + allowlist.length === 0)
    await report(() => checkConfig(undefined, DEFAULT_SOURCE), strict);
}

async function checkInstalled(options: ClusterOptions, strict: boolean): Promise<void> {
  const guard = await findInstalled(options);
  const { installations, namespace, file } = guard;
  const allowlist = found(await installations.of(namespace).get('allowlist'));
  if (file) await report(() => checkConfig(file.text, file.label), strict);
  else if (allowlist)
    printNotes([`Only the team's allowlist is checked, because ${unreadableConfig(guard)}`]);
  else throw new UserError(unreadableConfig(guard));
  if (!allowlist) return;

  await report(
    () => checkAllowlist(Buffer.from(allowlistTextIn(allowlist)), allowlistLabel(namespace)),
    strict,
  );
  if (file && attempt(() => configFrom(file.text))[1]?.teamAllowlists === false)
    printNotes([
      `The guard ignores the team's allowlist, because ${file.label} lacks "teamAllowlists: true".`,
    ]);
}

async function report(validate: () => Checked | Promise<Checked>, strict: boolean): Promise<void> {
  try {
    const { label, warnings, summary } = await validate();
    for (const warning of warnings) console.error(printable(`warning: ${label}, ${warning}`));
    if (strict && warnings.length > 0) process.exitCode = 2;
    else print([`${label} is valid.`, ...summary].map(printable).join('\n'));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    printErrors([error.message]);
  }
}

/** A file with the name of a team's is most likely one. But a configuration may have any name, and stays valid. */
function checkFile(bytes: Buffer, path: string): Checked {
  const [text, label] = [decode(bytes), fileLabel(path)];
  if (basename(path) !== ALLOWLIST_KEY) return checkConfig(text, label);
  const [refusal, asAllowlist] = attempt(() => checkAllowlist(bytes, label));
  if (asAllowlist) return asAllowlist;
  if (isBlank(text)) throw refusal as Error;
  const checked = checkConfig(text, label);
  const warning = `read as a configuration. As a team's allowlist (--allowlist) it is invalid: ${messageOf(refusal)}`;
  return { ...checked, warnings: [warning, ...checked.warnings] };
}

function checkConfig(text: string | undefined, label: string): Checked {
  const config = configFrom(text ?? '', label);
  const warnings = configWarnings(config, Date.now());
  // A failed export leaves an empty file.
  if (text !== undefined && isBlank(text)) warnings.push('line 1: it is empty, so every default applies.');
  return { label, warnings, summary: summaryOf(config) };
}

function checkAllowlist(bytes: Buffer, label: string): Checked {
  const text = decode(bytes);
  const entries = parseAllowlist(text, label);
  const warnings = [...entryWarnings(entries, Date.now()), ...caseWarnings(entries, BUILT_IN_TOOLS)];
  // A template that fails leaves "allow:" with nothing after it.
  if (entries.length === 0 && !Array.isArray(valueAt(new YamlFile(text).data(), ['allow'])))
    warnings.push('line 1: it has no entries. To allow nothing, write "allow: []".');
  if (!isUtf8(bytes)) warnings.push(`line 1: ${NOT_UTF8}`);
  const listed = (field: 'keys' | 'managers'): string =>
    shortList(uniq(entries.flatMap((entry) => entry[field]?.sources ?? [])), 8);
  return {
    label,
    warnings,
    summary: fieldLines({
      type: "a team's allowlist",
      allow: entries.length || 'none',
      keys: listed('keys'),
      managers: listed('managers'),
    }),
  };
}

/** Defaults included, since a "rules" list silently replaces the default rule. */
function summaryOf(config: Config): string[] {
  const { mode, auditNamespaces, teamAllowlists, kinds, rules, unlisted, allow, preserve, tag, alerts } =
    config;
  const listed = (items: readonly string[]): string => shortList(items, 8) || 'none';
  return fieldLines({
    mode:
      auditNamespaces && mode === 'enforce'
        ? `enforce, but audit in ${listed(auditNamespaces.sources)}`
        : mode,
    kinds: listed(kinds),
    rules: listed(rules.map(({ name, action }) => `${name} (${action})`)),
    unlisted: unlisted.action,
    allow: `${allow.length || 'none'}${teamAllowlists ? ", and each team's allowlist" : ''}`,
    preserve: preserve.length || 'none',
    tag: listed(Object.keys(tag)),
    tools: shortList(
      config.tools.own.map(({ name }) => name),
      8,
    ),
    alerts: alerts.length || 'none',
  });
}

function fieldLines(fields: Record<string, string | number>): string[] {
  return Object.entries(fields).flatMap(([field, value]) =>
    value === '' ? [] : `  ${`${field}:`.padEnd(10)}${value}`,
  );
}
