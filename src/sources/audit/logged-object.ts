/** Follows one name through an audit log, and turns its requests into the events that a watch would have brought. */
import { hash } from 'node:crypto';
import { UNKNOWN_FIELD } from '../../diagnosis/conflict/history.ts';
import { likeliest } from '../../diagnosis/conflict/recreations.ts';
import type { Failure, Logged, UnseenWrite } from '../../diagnosis/conflict/write.ts';
import { UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import type { Field } from '../../objects/diff.ts';
import { isKubernetes } from '../../objects/managers.ts';
import { textAt, valueAt } from '../../objects/objects.ts';
import { SECOND } from '../../time.ts';
import { isGeneric, type Tools } from '../../tools/tools.ts';
import type { SavedObject } from '../saved/schema.ts';
import type { ObjectEvent, PackedObject } from '../watch/events.ts';
import { claimsAfter, seemsOwner, unknownClaims, withClaims } from './claims.ts';
import { refusal, refuserOf, undoing } from './failures.ts';
import { accountsFor } from './holes.ts';
import { overlaps, pathOf, pointersOf } from './intent.ts';
import type { Tally } from './lines.ts';
import type { Request } from './request.ts';
import {
  beforePatch,
  blankOf,
  filledIn,
  isCreation,
  predecessor,
  versionAfter,
  type Version,
} from './versions.ts';

/** What the objects of one log share. */
export interface Following {
  readonly tools: Tools;
  readonly pack: (object: SavedObject, replaced?: PackedObject) => PackedObject;
  readonly emit: (event: ObjectEvent) => void;
  readonly counts: Tally;
}

// Of the users and the webhooks' keys on one object.
const MOST_REMEMBERED = 16;
// Stands for any key, where the log names the webhook and not its patch.
const ANY_KEY = '';

export class LoggedObject {
  deleted?: Logged['deleter'] & { readonly at: number };
  packed?: PackedObject;
  private isNew = true;
  private isWhole = false;
  /** The uid in the events. It is made up if the log did not have the real one in time. */
  private uid = 'unknown';
  private realUid?: string;
  /** The newest resourceVersion, and a digest of what a write to the status could change. */
  private stored?: { readonly version: string; readonly digest: string };
  /** Whether a write whose effect is unknown came after the last known version. */
  private missed = false;
  private lastSent?: string;
  private creator?: string;
  /** Whether two users share a manager's name here, so that the API server's managedFields cannot tell them apart. */
  private sharesManager = false;
  private readonly managers = new Map<string, string>();
  private unseen?: Map<string, UnseenWrite>;
  private webhooks?: Map<string, string>;

  constructor(private readonly following: Following) {}

  observe(request: Request): void {
    if (request.code >= 300) return this.refuse(request);
    if (request.verb.startsWith('delete')) this.delete(request);
    else if (!this.isOutdated(request) && !this.changesOnlyStatus(request)) this.write(this.named(request));
    this.isNew = false;
  }

  private delete({ author, manager, time, sent }: Request): void {
    if (valueAt(sent(), ['dryRun', '0']) !== undefined || this.deleted) return;
    this.deleted = { ...author, manager, at: time };
    if (this.packed) this.following.emit({ type: 'DELETED', time, object: this.packed });
  }

  /** Whether it is a late line, or a write to an object that is being deleted. */
  private isOutdated(request: Request): boolean {
    const metadata = (field: string): string | undefined => textAt(request.response, ['metadata', field]);
    if (this.createsAnew(request)) return false;
    if (this.deleted) return !request.response || metadata('deletionTimestamp') !== undefined;
    return Number(metadata('resourceVersion')) < Number(this.stored?.version);
  }

  private createsAnew(request: Request): boolean {
    const uid = textAt(request.response, ['metadata', 'uid']);
    return isCreation(request) || (uid !== undefined && uid !== (this.realUid ?? uid));
  }

  /** Most writes are of this sort, and cost no more than this. Under OnDelete, the status shows the rollouts. */
  private changesOnlyStatus(request: Request): boolean {
    const { subresource, response, sentVersion } = request;
    if (subresource !== 'status') return false;
    if (!response) return request.sent() === undefined;
    const next = storedIn(response);
    const isCovered =
      valueAt(response, ['metadata', 'generation']) !== undefined || sentVersion === this.stored?.version;
    if (!isCovered || next?.digest !== this.stored?.digest) return false;
    if (textAt(response, ['spec', 'updateStrategy', 'type']) === 'OnDelete') return false;
    this.stored = next;
    return true;
  }

  /** Gives the request the manager that tells its user from the others. */
  private named(request: Request): Request {
    const { author, lacksQuery } = request;
    const { managers } = this;
    const manager =
      (lacksQuery ? (managerAtThatTime(request) ?? managers.get(author.user)) : undefined) ?? request.manager;
    const isTaken = [...managers].some(([user, each]) => each === manager && user !== author.user);
    // An operator can get a new ServiceAccount.
    const isOwners = (): boolean =>
      this.packed !== undefined && seemsOwner(request, this.packed.unpack(), this.following.tools);
    const isShared = isTaken && isGeneric(manager) && !isOwners();
    this.sharesManager ||= isShared;
    const name = isShared ? `${manager} of ${author.user}` : manager;
    remember(managers, author.user, name);
    return name === request.manager ? request : { ...request, manager: name };
  }

  private write(request: Request): void {
    const isAnew = this.createsAnew(request);
    this.rememberWebhooks(request, isAnew);
    const next = storedIn(request.response);
    const isIdle = !isAnew && next !== undefined && next.version === this.stored?.version;
    const was = this.packed?.unpack();
    const version = isIdle && was ? { object: was, isWhole: false } : versionAfter(request, was);
    if (!version && request.subresource === '') this.following.counts.bodiless++;

    if (isAnew) this.create(request, was, version);
    else if (!version) this.writeUnseen(request, was);
    else if (!was) this.begin(request, version);
    else if (isIdle) this.attempt(request, was, undoing(was, request, this.following.tools));
    else this.update(request, was, version);

    if (!isIdle) this.advance(request, version);
    this.deleted = undefined;
    this.stored = next;
  }

  private advance(request: Request, version: Version | undefined): void {
    this.realUid = textAt(request.response, ['metadata', 'uid']) ?? this.realUid;
    this.isWhole ||= version?.isWhole ?? false;
    this.missed = !version || (!version.isWhole && this.isChained(request) === false);
  }

  private create(request: Request, was: SavedObject | undefined, version: Version | undefined): void {
    // Google's log has no status code, so there an apply that creates the object looks like any other.
    const isSeen = isCreation(request) || (this.deleted !== undefined && request.verb === 'patch');
    const logged = isSeen
      ? { ...this.logged(request), deleter: this.deleted, unseen: this.suspect(request) }
      : undefined;
    this.creator = isSeen ? request.manager : undefined;
    this.unseen = undefined;
    const made = version && this.made(version.object, isSeen ? request : undefined);
    const [oldUid, wasWhole] = [this.uid, this.isWhole];
    this.uid = textAt(request.response, ['metadata', 'uid']) ?? `unknown-${request.id}-${request.time}`;
    [this.realUid, this.isWhole] = [undefined, false];
    if (this.isNew && !made) return;

    const is = made ?? was ?? this.blank(request);
    const isKnown = this.isNew || (was && (wasWhole || !made));
    const before = isKnown ? was : this.send(request.time, was, predecessor(was, is), undefined, oldUid);
    this.send(request.time, before, is, logged);
  }

  private made(object: SavedObject, creation: Request | undefined): SavedObject {
    if (this.hasClaims(object)) return object;
    const claims = creation && claimsAfter(undefined, object, this.following.tools, creation);
    return withClaims(object, claims ?? unknownClaims(object));
  }

  /** The first version of an object that was there before the log began. */
  private begin(request: Request, { object }: Version): void {
    this.uid = object.metadata.uid ?? this.uid;
    const earlier = beforePatch(object, request);
    const first = earlier ?? object;
    const was = this.send(request.time, undefined, this.made(first, undefined));
    if (earlier) this.credit(request, was, object);
    else this.addUnseen(request);
  }

  private update(request: Request, known: SavedObject, { object, isWhole }: Version): void {
    const { tools, counts } = this.following;
    if (isWhole && !this.isWhole) return this.complete(request, known);
    const isChained = this.isChained(request);
    const step = { was: known, is: object, isChained, hasClaims: this.hasClaims(object) };
    if (!accountsFor(request, step, tools)) {
      counts.uncredited++;
      this.addUnseen(request);
      return void this.send(request.time, known, this.claimed(known, object));
    }
    // Without the answer, only the webhook's patch shows that nothing was stored.
    const isInDoubt = !request.response && request.mutations.length > 0;
    const failure = isInDoubt ? undoing(known, request, tools) : undefined;
    this.credit(request, known, object, failure);
  }

  /** The first whole version after some patches. An update that lacks one of their keys has removed it. */
  private complete(request: Request, partial: SavedObject): void {
    const is = versionAfter(request, undefined)?.object;
    if (!is) return;
    const claims = [
      ...unknownClaims(is),
      ...(partial.metadata.managedFields ?? []).filter(({ time }) => time),
    ];
    const isKnown = !request.response && !this.missed;
    const before =
      isKnown || !this.hasClaims(is) ? withClaims(isKnown ? filledIn(partial, is) : is, claims) : is;
    const was = this.send(request.time, partial, before);
    if (isKnown) this.credit(request, was, is);
  }

  private isChained({ verb, sentVersion, response }: Request): boolean | undefined {
    if (this.missed) return false;
    return verb === 'update' && sentVersion && response && this.stored
      ? sentVersion === this.stored.version
      : undefined;
  }

  private writeUnseen(request: Request, was: SavedObject | undefined): void {
    const { verb, sentVersion, subresource, mutations } = request;
    // A second update of the same version succeeds only if the first one stored nothing.
    const isRepeat =
      verb === 'update' && subresource === '' && sentVersion !== undefined && sentVersion === this.lastSent;
    this.lastSent = sentVersion;
    if (isRepeat && mutations.length > 0 && !mutations.some(({ isGuards }) => isGuards))
      this.attempt(request, was, { fields: [UNKNOWN_FIELD] });
    this.addUnseen(request);
  }

  private refuse(request: Request): void {
    const { tools } = this.following;
    const isEdit = ['update', 'patch'].includes(request.verb) && request.subresource === '' && !this.deleted;
    const refuser = isEdit ? refuserOf(request, tools) : undefined;
    if (refuser === undefined) return;
    const was = this.packed?.unpack();
    // Against a partial version, each field of the body would seem to be a change.
    const comparable = this.isWhole ? request : { ...request, sent: () => undefined };
    const failure = refusal(was ?? blankOf(request), comparable, refuser, tools);
    this.attempt(this.named(request), was, failure);
  }

  private attempt(request: Request, known: SavedObject | undefined, failure: Failure | undefined): void {
    const { time } = request;
    const was = known ?? this.send(time, undefined, this.blank(request));
    const logged = { ...this.logged(request), failure };
    if (this.packed)
      this.following.emit({ type: 'MODIFIED', time, object: this.packed, logged, versions: [was, was] });
  }

  /** For a request that made the whole change. */
  private credit(request: Request, was: SavedObject, is: SavedObject, failure?: Failure): void {
    this.send(request.time, was, this.claimed(was, is, request), { ...this.logged(request), failure });
  }

  /** Without `logged`, nobody is named for what differs. */
  private send(
    time: number,
    was: SavedObject | undefined,
    object: SavedObject,
    logged?: Logged,
    uid = this.uid,
  ): SavedObject {
    const is = { ...object, metadata: { ...object.metadata, uid } };
    const { pack, emit } = this.following;
    this.packed = pack(is, this.packed);
    const type = logged ? 'MODIFIED' : 'ADDED';
    emit({ type, time, object: this.packed, logged, versions: was && [was, is] });
    return is;
  }

  private hasClaims({ metadata }: SavedObject): boolean {
    return !this.sharesManager && Boolean(metadata.managedFields?.length);
  }

  private claimed(was: SavedObject, is: SavedObject, request?: Request): SavedObject {
    return this.hasClaims(is) ? is : withClaims(is, claimsAfter(was, is, this.following.tools, request));
  }

  private blank(request: Request): SavedObject {
    const manager = this.creator ?? UNKNOWN_MANAGER;
    return withClaims(blankOf(request), [{ manager, fieldsV1: { 'f:spec': {} } }]);
  }

  private logged({ author, manager }: Request): Logged {
    const webhookOf = (field: Field): string | undefined => {
      const kind = this.packed?.id.split('/')[1] ?? '';
      return [...(this.webhooks ?? [])].findLast(([pointer]) => overlaps(pointer, pathOf(kind, field)))?.[1];
    };
    return { ...author, manager, webhookOf };
  }

  private rememberWebhooks(request: Request, isAnew: boolean): void {
    if (isAnew) this.webhooks = undefined;
    const mutations = request.mutations.filter(({ isGuards }) => !isGuards);
    for (const { webhook, patch } of mutations) {
      const pointers = patch.length === 0 && mutations.length === 1 ? [ANY_KEY] : pointersOf(patch);
      for (const pointer of pointers) this.webhooks = remember(this.webhooks, pointer, webhook);
    }
  }

  private addUnseen({ author, manager, time, subresource }: Request): void {
    if (subresource !== '' || isKubernetes(manager)) return;
    const { total = 0, since = time } = this.unseen?.get(author.user) ?? {};
    const write = { ...author, manager, at: time, total: total + 1, since };
    this.unseen = remember(this.unseen, author.user, write);
  }

  private suspect({ author, time }: Request): UnseenWrite | undefined {
    const others = [...(this.unseen?.values() ?? [])].filter(({ user }) => user !== author.user);
    return likeliest(others, time);
  }
}

/** The newest comes last, and the oldest makes room. */
function remember<Value>(
  known: Map<string, Value> | undefined,
  key: string,
  value: Value,
): Map<string, Value> {
  const map = known ?? new Map<string, Value>();
  map.delete(key);
  if (map.size >= MOST_REMEMBERED) map.delete(map.keys().next().value!);
  return map.set(key, value);
}

function storedIn(response: unknown): { version: string; digest: string } | undefined {
  const version = textAt(response, ['metadata', 'resourceVersion']);
  if (version === undefined) return undefined;
  const parts = ['uid', 'generation', 'annotations', 'labels', 'finalizers', 'ownerReferences'];
  return {
    version,
    digest: hash('md5', JSON.stringify(parts.map((part) => valueAt(response, ['metadata', part])))),
  };
}

/** The one manager whose entry in managedFields has the time of this request. */
function managerAtThatTime({ response, time, subresource }: Request): string | undefined {
  const entries = [valueAt(response, ['metadata', 'managedFields']) ?? []].flat().filter((entry) => {
    const age = time - Date.parse(textAt(entry, ['time']) ?? '');
    return Math.abs(age) < 2 * SECOND && (textAt(entry, ['subresource']) ?? '') === subresource;
  });
  return entries.length === 1 ? textAt(entries[0], ['manager']) : undefined;
}
