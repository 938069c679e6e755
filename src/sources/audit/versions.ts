/** What one accepted write shows of an object, at whichever level it was logged. */
import { UNKNOWN_MANAGER } from '../../objects/attribution.ts';
import { BUILT_IN_KINDS } from '../../objects/kinds.ts';
import { nest, textAt, valueAt } from '../../objects/objects.ts';
import { isTooDeep, toObject, type SavedObject } from '../saved/schema.ts';
import { withClaims } from './claims.ts';
import { intended, isApply, keyMapsOf, merged, touches, withJsonPatch, withValue } from './intent.ts';
import type { Request } from './request.ts';

export interface Version {
  readonly object: SavedObject;
  /** Whether it says more of the object than the keys that one patch set. */
  readonly isWhole: boolean;
}

export function isCreation({ verb, code, subresource }: Request): boolean {
  return subresource === '' && (verb === 'create' || code === 201);
}

/** An object of which only the name is known. */
export function blankOf({ group, apiVersion, resource, namespace, name }: Request): SavedObject {
  const kind =
    BUILT_IN_KINDS.find((each) => each.group === group && each.plural === resource)?.kind ?? resource;
  return { apiVersion, kind, metadata: { name, namespace: namespace || undefined } };
}

/** Undefined if the log holds no body, or none that can be read. It has managedFields only if the log has them. */
export function versionAfter(request: Request, was: SavedObject | undefined): Version | undefined {
  if (isTooDeep(request.response ?? request.sent())) return undefined;
  const found = request.response ? answered(request, was) : workedOut(request, was);
  const object = found && toObject(found.object);
  return found && typeof object === 'object' ? { object, isWhole: found.isWhole } : undefined;
}

function answered(request: Request, was: SavedObject | undefined): Version | undefined {
  const response = request.response as SavedObject;
  if (request.subresource === 'scale') return was && { object: scaled(was, response), isWhole: false };
  if (response.kind !== 'PartialObjectMetadata') return { object: response, isWhole: true };
  return { object: { ...(was ?? blankOf(request)), metadata: response.metadata }, isWhole: false };
}

function scaled(was: SavedObject, scale: unknown): SavedObject {
  // A Scale leaves out a count of 0.
  const replicas = valueAt(scale, ['spec', 'replicas']) ?? 0;
  return withClaims(withValue(was, ['spec', 'replicas'], replicas));
}

function workedOut(request: Request, was: SavedObject | undefined): Version | undefined {
  const sent = request.sent();
  if (sent === undefined || (request.subresource !== '' && !was)) return undefined;
  if (was && request.subresource === 'scale')
    return Array.isArray(sent) ? undefined : { object: scaled(was, sent), isWhole: false };
  const blank = blankOf(request);
  const isWhole = isCreation(request) || request.verb === 'update';
  const kind = textAt(sent, ['kind']) ?? blank.kind;
  const asked =
    was && !isCreation(request)
      ? intended(was, request)
      : isWhole || isApply(request)
        ? (merged(merged(undefined, sent, true), { ...blank, kind }, true) as SavedObject)
        : intended(blank, request);
  // Of a write to the status, the API server takes no more than the annotations.
  const annotations = ['metadata', 'annotations'];
  const taken =
    was && request.subresource === 'status'
      ? withValue(was, annotations, valueAt(asked, annotations))
      : asked;
  const object = request.mutations.reduce((each, { patch }) => withJsonPatch(each, patch), taken);
  return { object: withClaims(object), isWhole: isWhole && request.subresource === '' };
}

/** The object before the first patch that the log has of it, on the guess that the patch added its keys. */
export function beforePatch(is: SavedObject, request: Request): SavedObject | undefined {
  if (request.verb !== 'patch' || request.subresource !== '' || isApply(request)) return undefined;
  const paths = keyMapsOf(is.kind).flatMap((map) =>
    Object.keys(valueAt(is, map) ?? {}).map((key) => [...map, key]),
  );
  const added = paths.filter((path) => touches(request.sent(), path));
  return added.length > 0
    ? added.reduce((object, path) => withValue(object, path, undefined), is)
    : undefined;
}

/** The version before `whole`, of which only some keys were known. The rest most likely did not change. */
export function filledIn(partial: SavedObject, whole: SavedObject): SavedObject {
  const keys = keyMapsOf(whole.kind).flatMap((path) => {
    const map = valueAt(partial, path);
    return map ? nest(path, map) : [];
  });
  const object = keys.reduce<SavedObject>((each, patch) => merged(each, patch, true) as SavedObject, whole);
  return { ...object, metadata: { ...object.metadata, uid: partial.metadata.uid } };
}

/** Stands for a deleted object of which at most some keys were known: the new one, with those keys. */
export function predecessor(partial: SavedObject | undefined, is: SavedObject): SavedObject {
  const claims = [is, partial].flatMap((each) => each?.metadata.managedFields ?? []);
  const named = claims.filter(({ manager }) => manager !== UNKNOWN_MANAGER);
  return withClaims(partial ? filledIn(partial, is) : is, named);
}
