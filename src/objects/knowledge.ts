export interface CatalogueEntry {
  readonly class: 'protected' | 'load-bearing' | 'informational';
  readonly tool: string;
  /** What removing such a key does. */
  readonly removal: string;
  readonly keys?: readonly string[];
  /** Each covers its subdomains. */
  readonly domains?: readonly string[];
}

/** What reading an object needs to know of tools. The configuration's `tools` provide it. */
export interface Knowledge {
  /** The same without the user's entries, for a decision that no entry may change. */
  readonly builtIn: Knowledge;
  /** The strictest entry that knows this key. Case is ignored, which can only keep more keys. */
  readonly catalogueEntry: (key: string) => CatalogueEntry | undefined;
  /** What such a manager applies comes from a manifest, even where it is one annotation on someone else's object. */
  readonly isDeployer: (manager: string) => boolean;
  /** A command line or a browser, and so most likely a person. */
  readonly isInteractive: (manager: string) => boolean;
  /** Whether the annotation holds a copy of the whole object. */
  readonly isManifestCopy: (key: string) => boolean;
}
