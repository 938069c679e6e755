/** A tool that writes onto other people's objects. The manual's table is made from these. */
export interface Writer {
  readonly tool: string;
  /** Annotations and labels that only this tool writes, as patterns. */
  readonly keys?: readonly string[];
  /** Keys that people write too. They are this tool's only beside one of its `keys`. */
  readonly companions?: readonly string[];
  /** Keys that people write too. They are this tool's only where they have no manager. */
  readonly injects?: readonly string[];
  /** Other fields, by their path as `watch` spells it. */
  readonly paths?: RegExp;
  /** Its field managers. Many are as general as `manager`, so they count only together with a key. */
  readonly managers?: readonly string[];
  /** A `stamp` is there to roll the pods, `state` is read back later, and a `note` only informs. */
  readonly writes: 'stamp' | 'state' | 'note';
  /** When a key that was taken out comes back, to follow "It comes back". */
  readonly returns: string;
  /** Whether it puts a key back by itself, without a new occasion. */
  readonly persistent?: true;
  /** Whether a person sets it off. */
  readonly onRequest?: true;
  /** Whether it refuses an update that leaves its key out. */
  readonly refusesLoss?: true;
  /** How to make it stop, as sentences. Absent where it has no opt-out. */
  readonly optOut?: string;
}
