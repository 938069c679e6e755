import { once, sortBy } from 'es-toolkit';
import type { CatalogueEntry, Knowledge } from '../objects/knowledge.ts';
import { compilePatterns, type Patterns } from '../objects/patterns.ts';
import type { Subject } from '../objects/subject.ts';
import { catalogueLookup, catalogueOf } from './catalogue.ts';
import type { Tool, Write } from './format.ts';
import { HOOKS } from './hooks/index.ts';
import { recogniser, type Listed } from './recognition.ts';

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
  readonly catalogue: readonly CatalogueEntry[];
  readonly writings: readonly Writing[];
  readonly deployerManagers: Patterns;
  readonly bareKeyOwners: readonly { tool: Tool; managers: Patterns }[];
  readonly catalogueEntry: Knowledge['catalogueEntry'];
  readonly isDeployer: Knowledge['isDeployer'];
  readonly isInteractive: Knowledge['isInteractive'];
  readonly isManifestCopy: Knowledge['isManifestCopy'];
  /** The entries whose marks are on an object, the most telling first. */
  readonly recognise: (subject: Subject) => Listed[];
  /** Those that have the key among their `keys` or their `companions`. */
  readonly writingsOf: (key: string) => readonly Writing[];
  /** The only tool that is known to write under this name. */
  readonly toolOfManager: (manager: string) => Tool | undefined;
  private readonly configMaps: ReadonlySet<string | undefined>;

  constructor(
    builtIn: readonly Tool[] | Tools,
    readonly own: readonly Tool[] = [],
  ) {
    const isBase = !(builtIn instanceof Tools);
    const entries = [
      ...own,
      ...(isBase ? sortBy(builtIn, [({ priority = 0 }) => -priority]) : builtIn.entries),
    ];
    const across = (pick: (tool: Tool) => readonly string[] | undefined): Patterns =>
      compilePatterns(entries.flatMap((tool) => pick(tool) ?? []));
    const interactive = across((tool) => tool.interactive);
    const copies = across((tool) => tool.manifestCopies);

    this.builtIn = isBase ? this : builtIn;
    this.entries = entries;
    this.catalogue = catalogueOf(entries);
    this.writings = entries.flatMap((tool, index) => writingsOf(tool, index < own.length));
    this.deployerManagers = across(({ role, managers }) => (role === 'deployer' ? managers : []));
    this.bareKeyOwners = entries.flatMap((tool) =>
      tool.bareKeys ? { tool, managers: compilePatterns(tool.bareKeys.managers) } : [],
    );
    this.configMaps = new Set(
      entries.flatMap(({ hook = '', fixes = [] }) => [
        HOOKS[hook]?.configMap,
        ...fixes.map(({ target }) => target?.name),
      ]),
    );
    this.catalogueEntry = remembering(catalogueLookup(this.catalogue));
    this.isDeployer = (manager) => this.deployerManagers.matches(manager);
    this.isInteractive = (manager) => interactive.matches(manager);
    this.isManifestCopy = (key) => copies.matches(key);
    this.recognise = recogniser(own, entries.slice(own.length));
    this.writingsOf = remembering((key) =>
      this.writings.filter(({ keys, companions }) => keys.matches(key) || companions.matches(key)),
    );
    // Only a report asks.
    const byManager = once(() => managerLookup(entries));
    this.toolOfManager = remembering((manager) => byManager()(manager));
  }

  /** Only the user's entries tell one configuration from another. */
  toJSON(): readonly Tool[] {
    return this.own;
  }

  /** Whether an owner may keep its settings in a ConfigMap of this name. */
  holdsSettings(name: string): boolean {
    return this.configMaps.has(name);
  }
}

/** The tools with which an object was read. objects/ is below this folder, so a subject knows only their interface. */
export function toolsOf(subject: Subject): Tools {
  return subject.tools as Tools;
}

function writingsOf(tool: Tool, isOwn: boolean): Writing[] {
  return (tool.writes ?? []).map((write) => ({
    tool,
    isOwn,
    write,
    keys: compilePatterns(write.keys ?? []),
    companions: compilePatterns(write.companions ?? []),
    paths: compilePatterns(write.paths ?? []),
    managers: compilePatterns(write.managers ?? tool.managers ?? []),
  }));
}

/** What a scaffold or a client library calls any program, so that an operator and a third party can share it. */
export function isGeneric(manager: string): boolean {
  return /^(manager|controller|operator|agent|main|Go-http-client|OpenAPI-Generator|fabric8.*|kopf)$/.test(
    manager,
  );
}

function managerLookup(entries: readonly Tool[]): (manager: string) => Tool | undefined {
  const listing = (pick: (tool: Tool) => readonly string[] | undefined): ((manager: string) => Tool[]) => {
    const compiled = entries.flatMap((tool) =>
      pick(tool) ? { tool, names: compilePatterns(pick(tool) ?? []) } : [],
    );
    return (manager) => compiled.filter(({ names }) => names.matches(manager)).map(({ tool }) => tool);
  };
  const [writing, owning] = [listing((tool) => tool.managers), listing((tool) => tool.owns?.managers)];
  return (manager) => {
    const found = writing(manager).length > 0 ? writing(manager) : owning(manager);
    // Names are self-declared, and two programs can have the same one.
    return isGeneric(manager) || found.some(({ id }) => id !== found[0]?.id) ? undefined : found[0];
  };
}

const MOST_RECENT = 500;
// A review or a file can hold a longer key than the API server would store.
const LONGEST_KEY = 317;

/** A namespace repeats a few keys and managers on all of its objects. */
function remembering<Answer>(lookUp: (text: string) => Answer): (text: string) => Answer {
  const recent = new Map<string, { answer: Answer }>();
  return (text) => {
    const known = recent.get(text);
    if (known) return known.answer;
    const answer = lookUp(text);
    if (recent.size >= MOST_RECENT) recent.clear();
    if (text.length <= LONGEST_KEY) recent.set(text, { answer });
    return answer;
  };
}
