import { sortBy } from 'es-toolkit';
import { inDomain } from '../objects/keys.ts';
import type { CatalogueEntry, Knowledge } from '../objects/knowledge.ts';
import { compilePatterns, type Patterns } from '../objects/patterns.ts';
import type { Subject } from '../objects/subject.ts';
import type { Tool, Write } from './format.ts';
import { listed, recogniser, remembering, type Listed } from './recognition.ts';

/** One item of a tool's `writes`, ready to match. */
export interface Writing {
  readonly tool: Tool;
  readonly isOwn: boolean;
  readonly write: Write;
  readonly keys: Patterns;
  readonly companions: Patterns;
  readonly paths: Patterns;
  readonly managers: Patterns;
}

/** All that is known of tools, compiled for look-up. It never changes: a reload makes a new one. */
export class Tools implements Knowledge {
  readonly builtIn: Tools;
  /** The user's entries, and then the built-in ones by their priority. */
  readonly entries: readonly Tool[];
  /** What removing a key would do. The built-in classes are model-labelled, from each tool's source, docs and bug reports. */
  readonly catalogue: readonly CatalogueEntry[];
  readonly writings: readonly Writing[];
  readonly deployerNames: ReadonlySet<string>;
  readonly deployerManagers: Patterns;
  readonly bareKeyOwners: readonly { tool: Tool; managers: Patterns }[];
  readonly catalogueEntry: Knowledge['catalogueEntry'];
  readonly isDeployer = (manager: string): boolean => this.deployerManagers.matches(manager);
  readonly isInteractive = (manager: string): boolean => this.interactive.matches(manager);
  readonly isManifestCopy = (key: string): boolean => this.manifestCopies.matches(key);
  /** The entries whose marks are on an object, the most telling first. */
  readonly recognise: (subject: Subject) => Listed[];
  readonly writingsOf = remembering((key) => this.writings.filter(({ keys }) => keys.matches(key)));
  readonly companionsOf = remembering((key) => this.writings.filter((each) => each.companions.matches(key)));
  /** The only tool that is known to write under this name. */
  readonly toolOfManager = remembering((manager) => onlyToolOf(manager, this.compiled));
  private readonly compiled: readonly Listed[];
  private readonly interactive: Patterns;
  private readonly manifestCopies: Patterns;

  constructor(
    builtIn: readonly Tool[] | Tools,
    readonly own: readonly Tool[] = [],
  ) {
    const isBase = !(builtIn instanceof Tools);
    const entries = [
      ...own,
      ...(isBase ? sortBy(builtIn, [({ priority = 0 }) => -priority]) : builtIn.entries),
    ];
    const deployers = entries.filter(({ role }) => role === 'deployer');

    this.builtIn = isBase ? this : builtIn;
    this.entries = entries;
    this.compiled = entries.map((tool, index) => listed(tool, index < own.length));
    this.catalogue = catalogueOf(entries);
    this.writings = this.compiled.flatMap(writingsOf);
    this.deployerNames = new Set(deployers.map(({ name }) => name));
    this.deployerManagers = compilePatterns(deployers.flatMap(({ managers = [] }) => managers));
    this.bareKeyOwners = entries.flatMap((tool) =>
      tool.bareKeys ? { tool, managers: compilePatterns(tool.bareKeys.managers) } : [],
    );
    this.catalogueEntry = remembering(catalogueLookup(this.catalogue));
    this.interactive = compilePatterns(entries.flatMap(({ interactive = [] }) => interactive));
    this.manifestCopies = compilePatterns(entries.flatMap(({ manifestCopies = [] }) => manifestCopies));
    this.recognise = recogniser(this.compiled.filter(({ isOwn, tool }) => isOwn || (tool.owns ?? tool.hook)));
  }

  /** Only the user's entries tell one configuration from another. */
  toJSON(): readonly Tool[] {
    return this.own;
  }

  /** Whether an owner may keep its settings in a ConfigMap of this name. */
  holdsSettings(name: string): boolean {
    return this.compiled.some(
      ({ hook, tool }) => hook.configMap === name || tool.fixes?.some(({ target }) => target?.name === name),
    );
  }
}

/** The tools with which an object was read. objects/ is below this folder, so a subject knows only their interface. */
export function toolsOf(subject: Subject): Tools {
  return subject.tools as Tools;
}

function writingsOf({ tool, isOwn, managers }: Listed): Writing[] {
  return (tool.writes ?? []).map((write) => ({
    tool,
    isOwn,
    write,
    keys: compilePatterns(write.keys ?? []),
    companions: compilePatterns(write.companions ?? []),
    paths: compilePatterns(write.paths ?? []),
    managers: write.managers ? compilePatterns(write.managers) : managers,
  }));
}

/** What a scaffold or a client library calls any program, so that an operator and a third party can share it. */
export function isGeneric(manager: string): boolean {
  return /^(manager|controller|operator|agent|main|Go-http-client|OpenAPI-Generator|fabric8.*|kopf)$/.test(
    manager,
  );
}

function onlyToolOf(manager: string, entries: readonly Listed[]): Tool | undefined {
  const writing = entries.filter(({ managers }) => managers.matches(manager));
  const [first, ...others] =
    writing.length > 0 ? writing : entries.filter(({ owningManagers }) => owningManagers.matches(manager));
  // Names are self-declared, and two programs can have the same one.
  return isGeneric(manager) || others.some(({ tool }) => tool.id !== first?.tool.id)
    ? undefined
    : first?.tool;
}

const CLASSES = ['protected', 'load-bearing', 'informational'];

/** Strictest first, so that no entry can lift the protection of another. */
function catalogueOf(tools: readonly Tool[]): CatalogueEntry[] {
  const entries = tools.flatMap((tool) => [
    ...(tool.catalogue ?? []).map((entry) => ({ ...entry, tool: tool.name })),
    ...(tool.writes ?? []).filter(({ keys }) => keys).map((write) => impliedBy(write, tool)),
  ]);
  return sortBy(entries, [(entry) => CLASSES.indexOf(entry.class)]);
}

function impliedBy({ keys, needed, returns }: Write, { name: tool, catalogue }: Tool): CatalogueEntry {
  const loss = catalogue?.find((each) => each.class === 'load-bearing')?.removal;
  return needed
    ? { class: 'load-bearing', keys, removal: loss ?? 'the tool loses what it stored there', tool }
    : {
        class: 'informational',
        keys,
        removal: returns ? `it comes back ${returns}` : 'it may come back',
        tool,
      };
}

function catalogueLookup(catalogue: readonly CatalogueEntry[]): (key: string) => CatalogueEntry | undefined {
  const compiled = catalogue.map((entry) => ({
    entry,
    keys: compilePatterns((entry.keys ?? []).map((key) => key.toLowerCase())),
  }));
  return (key) => {
    const lowerCase = key.toLowerCase();
    const found = compiled.filter(
      ({ entry, keys }) => keys.matches(lowerCase) || entry.domains?.some((domain) => inDomain(key, domain)),
    );
    const strictest = found.filter(({ entry }) => entry.class === found[0]?.entry.class);
    // A pattern with the key's own prefix says more than a whole domain, or than a name under any prefix.
    const telling = strictest.find(
      ({ keys }) => keys.matches(lowerCase) && !keys.sources.some((source) => source.startsWith('*')),
    );
    return (telling ?? strictest[0])?.entry;
  };
}
