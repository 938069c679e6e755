import { createHash } from 'node:crypto';
import { messageOf, UserError } from '../../errors.ts';
import type { Connection } from '../../kube/client.ts';
import { discoverOrFail } from '../../kube/discovery.ts';
import { hasStatus } from '../../kube/errors.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import type { Emit } from '../outcomes/outcome.ts';
import { withoutQuotes } from '../outcomes/reports.ts';
import type { Setting } from '../../tools/hook.ts';
import { settingId, type TagStatus } from '../../policy/tagging.ts';
import { fieldPath, holds } from '../../objects/attribution.ts';
import { GUARD_NAME, nest, type KubeObject, type ManagedFieldsEntry } from '../../objects/objects.ts';
import type { NamespaceState } from '../../state/namespace-state.ts';
import { tagId, type TagRecord } from '../../state/stored.ts';
import { OperatorPods } from './operator-pods.ts';
import { SECOND } from '../../time.ts';

export const TAG_RECHECK = 5 * SECOND;
// An adopted value that keeps changing would otherwise keep the owner reconciling.
export const REWRITE_INTERVAL = 30 * SECOND;
const ATTEMPTS = 5;

export interface TagContext {
  /** The control ConfigMap's `resumed`: a `resume` lets the guard write a reverted tag again. */
  readonly resumed: string;
  readonly mayWrite: () => Promise<boolean>;
  readonly emit: Emit;
}

const digest = (value: string): string => createHash('sha256').update(value).digest('hex').slice(0, 16);

/** Keeps one owner's setting: adds keys to it, and knows whether they are in force. */
export class Tagger {
  readonly id: string;
  readonly label: string;
  private resources?: ResourceClient;
  private view?: { target: KubeObject; entries: Map<string, string>; at: number };
  private failure?: { reason: string; at: number };
  private writtenAt = -Infinity;
  private readonly pods?: OperatorPods;
  /** When each key was seen to leave the setting, until an object's own report says so. */
  private readonly reverts = new Map<string, number>();
  /** The latest time at which each key can have joined the setting. A later entry makes no earlier one pending. */
  private listedAt = new Map<string, number>();
  private turn = Promise.resolve<string[]>([]);

  constructor(
    private readonly setting: Setting,
    private readonly connection: Connection,
    private readonly state: Pick<NamespaceState, 'tags' | 'setTag' | 'deleteTag'>,
  ) {
    this.id = settingId(setting);
    this.pods =
      setting.readAtStartBy && new OperatorPods(connection.client, setting.namespace, setting.readAtStartBy);
    this.label = `${setting.path.join('.')} of ${setting.kind} ${setting.namespace}/${setting.name}`;
  }

  records(): TagRecord[] {
    return [...this.state.tags.values()].filter(({ setting }) => setting === this.id);
  }

  /**
   * Resolves with the keys that it added or changed. With nothing wanted, it only reads.
   * Calls take turns, since many objects share one setting.
   */
  ensure(wanted: ReadonlyMap<string, string>, context: TagContext): Promise<string[]> {
    return (this.turn = this.turn.then(async () => {
      const written = this.isFresh(this.failure) ? [] : await this.attempt(wanted, context);
      for (const key of wanted.keys()) this.reverts.delete(key);
      return written;
    }));
  }

  /** A read may be reused for a while, unless this is called. */
  expire(): void {
    this.view &&= { ...this.view, at: -Infinity };
  }

  /** The reverted keys that no object holds. An object that holds one has had a recheck's time to ask. */
  unclaimedReverts(resumed: string): string[] {
    return this.records()
      .filter(
        ({ key, changedAt, resumed: since }) =>
          changedAt === 0 &&
          since === resumed &&
          performance.now() - (this.reverts.get(key) ?? Infinity) >= TAG_RECHECK,
      )
      .map(({ key }) => key);
  }

  /** `value` is the one on the object, where that is known. */
  status(key: string, value?: string): TagStatus {
    const record = this.recordOf(key);
    const stored = this.view?.entries.get(key);
    if (!record || !this.view || stored === undefined)
      return { status: 'cannot-tag', reason: this.failure?.reason ?? this.whyMissing(record) };
    if (this.setting.effect === 'adopts') {
      return value === undefined || value === stored || this.isOwnValue(this.view.target, key)
        ? { status: 'adopted', reason: `the key is declared in ${this.label}` }
        : { status: 'cannot-tag', reason: `someone has declared another value in ${this.label}` };
    }
    if (record.inForce) return { status: 'tagged', reason: `the key is in ${this.label}` };
    const wait = this.pods?.problem ?? 'the operator reads that only when it starts';
    return { status: 'pending', reason: `the key is in ${this.label}, but ${wait}` };
  }

  private whyMissing(record: TagRecord | undefined): string {
    if (this.view && this.isForOthers(this.view.target))
      return `${this.label} is for another namespace. Check "tag", or add the key there yourself`;
    return record
      ? `something, most likely a sync from Git, removed the key from ${this.label}. Add it in Git, or run "resume" to make the guard write it once more`
      : 'the guard may not write now';
  }

  /** That only stops a write, since the operator's environment can override what its settings say. */
  private isForOthers(target: KubeObject): boolean {
    return this.setting.serves?.(target, this.connection.namespace) === false;
  }

  /** Whether the guard wrote the declared value, and nobody has declared it too. */
  private isOwnValue(target: KubeObject, key: string): boolean {
    const holders = entriesFor(target, [...this.setting.path, key]);
    return (
      this.recordOf(key)?.wrote === digest(this.setting.entries(target).get(key) ?? '') &&
      holders.every(({ manager }) => manager === GUARD_NAME)
    );
  }

  private recordOf(key: string): TagRecord | undefined {
    return this.state.tags.get(tagId({ setting: this.id, key }));
  }

  private isFresh(reading: { at: number } | undefined): boolean {
    return reading !== undefined && performance.now() - reading.at < TAG_RECHECK;
  }

  private async attempt(wanted: ReadonlyMap<string, string>, context: TagContext): Promise<string[]> {
    for (let attempt = 1; ; attempt++) {
      try {
        const written = await this.reconcile(wanted, context);
        this.failure = undefined;
        return written;
      } catch (error) {
        this.expire();
        if (hasStatus(error, 409) && attempt < ATTEMPTS) continue;
        this.resources = undefined;
        const reason = withoutQuotes(messageOf(error)).replace(/\.$/, '');
        if (reason !== this.failure?.reason)
          context.emit({
            event: 'warning',
            name: 'tag-refused',
            fields: { setting: this.id },
            message: messageOf(error),
          });
        this.failure = { reason, at: performance.now() };
        return [];
      }
    }
  }

  private async reconcile(wanted: ReadonlyMap<string, string>, context: TagContext): Promise<string[]> {
    const { kind, namespace, name, path } = this.setting;
    const resources = (this.resources ??= new ResourceClient(
      this.connection.client,
      await discoverOrFail(this.connection.client, kind),
      namespace,
    ));
    const cached = this.isFresh(this.view) ? this.view?.target : undefined;
    let target = cached ?? (await resources.get(name));
    if (this.setting.effect === 'adopts') this.forgetIfReplaced(target);
    if (!target) {
      this.view = undefined;
      throw new UserError(`${kind} ${namespace}/${name} does not exist. Check "tag" in the configuration.`);
    }

    this.noteEntries(target);
    const needed = this.entriesToWrite(target, wanted, context.resumed);
    const changes = needed.size > 0 && (await context.mayWrite()) ? needed : new Map<string, string>();
    if (changes.size > 0) {
      const body = nest(path, this.setting.adding(target, changes));
      target = await resources.patchAt(name, target.metadata.resourceVersion ?? '', body);
      const stored = this.setting.entries(target);
      if ([...changes.keys()].some((key) => !stored.has(key))) {
        throw new UserError(
          `the API server dropped the key from ${this.label}. Its CRD is too old for that field.`,
        );
      }
      this.writtenAt = performance.now();
      this.noteEntries(target);
    }
    if (target !== cached)
      this.view = { target, entries: this.setting.entries(target), at: performance.now() };
    const news = this.updateRecords(wanted, changes, context.resumed);
    if (news || target !== cached) await this.checkRestart(changes.size > 0);
    return [...changes.keys()];
  }

  /** A key that went with its resource was not reverted. */
  private forgetIfReplaced(target: KubeObject | undefined): void {
    const isReplaced = !target || (this.view && this.view.target.metadata.uid !== target.metadata.uid);
    const created = Date.parse(target?.metadata.creationTimestamp ?? '');
    if (isReplaced) this.listedAt.clear();
    for (const record of this.records())
      if (isReplaced || (record.changedAt > 0 && record.changedAt < created)) this.state.deleteTag(record);
  }

  private noteEntries(target: KubeObject): void {
    const changedAt = lastChange(target, this.setting.path);
    const keys = [...this.setting.entries(target).keys()];
    this.listedAt = new Map(keys.map((key) => [key, this.listedAt.get(key) ?? changedAt]));
  }

  private entriesToWrite(
    target: KubeObject,
    wanted: ReadonlyMap<string, string>,
    resumed: string,
  ): Map<string, string> {
    if (this.isForOthers(target)) return new Map();
    const present = this.setting.entries(target);
    const mayRewrite =
      this.setting.effect === 'adopts' && performance.now() - this.writtenAt >= REWRITE_INTERVAL;
    const needed = [...wanted].filter(([key, value]) => {
      const record = this.recordOf(key);
      const stored = present.get(key);
      // Only a `resume` that came after the guard saw the revert counts.
      if (stored === undefined)
        return !record || (record.changedAt === 0 && resumed !== '' && resumed !== record.resumed);
      return mayRewrite && stored !== value && this.isOwnValue(target, key);
    });
    return new Map(needed);
  }

  private updateRecords(
    wanted: ReadonlyMap<string, string>,
    written: ReadonlyMap<string, string>,
    resumed: string,
  ): boolean {
    let news = false;
    for (const key of new Set([...wanted.keys(), ...this.records().map((record) => record.key)])) {
      const record = this.recordOf(key);
      const value = written.get(key);
      const wasListed = Boolean(record?.changedAt);
      if (value === undefined && this.listedAt.has(key) === wasListed) continue;
      const changedAt = this.listedAt.get(key) ?? 0;
      if (changedAt === 0) this.reverts.set(key, performance.now());
      const wrote = value === undefined ? undefined : digest(value);
      this.state.setTag({ setting: this.id, key, changedAt, wrote, inForce: false, resumed });
      news = true;
    }
    return news;
  }

  private async checkRestart(justWritten: boolean): Promise<void> {
    const pending = this.records().filter(({ changedAt, inForce }) => changedAt > 0 && !inForce);
    if (!this.pods || pending.length === 0) return;
    await this.pods.read(justWritten);
    for (const record of pending)
      if (this.pods.allStartedAfter(record.changedAt)) this.state.setTag({ ...record, inForce: true });
  }
}

function entriesFor({ metadata }: KubeObject, path: readonly string[]): ManagedFieldsEntry[] {
  return (metadata.managedFields ?? []).filter((entry) => holds(entry, fieldPath(path)));
}

/** The latest time at which the field can have changed, by the API server's clock where it says. */
function lastChange(target: KubeObject, path: readonly string[]): number {
  const times = entriesFor(target, path).map(({ time = '' }) => Date.parse(time));
  // A restore keeps the times in managedFields.
  const created = Date.parse(target.metadata.creationTimestamp ?? '') || 0;
  return Math.max(created, Math.max(0, ...times) || Date.now());
}
