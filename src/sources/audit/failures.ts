/** The writes that store nothing, and so show only in an audit log. */
import { escapeRegExp } from 'es-toolkit';
import { UNKNOWN_FIELD } from '../../diagnosis/conflict/history.ts';
import type { Failure } from '../../diagnosis/conflict/write.ts';
import { isKubernetesKey } from '../../diagnosis/foreign.ts';
import { denierIn } from '../../diagnosis/refusals.ts';
import { changesBetween, type Field, type FieldChange } from '../../objects/diff.ts';
import { placeOf } from '../../objects/keys.ts';
import type { KeyField } from '../../objects/objects.ts';
import { bareAnnotation } from '../../objects/subject.ts';
import type { Tools } from '../../tools/tools.ts';
import { isTooDeep, toObject, type SavedObject } from '../saved/schema.ts';
import { intended, pathOf, touches } from './intent.ts';
import type { Request } from './request.ts';

const API_SERVER = 'the API server';
const KEY_IN_MESSAGE = /(template\.)?metadata\.(annotations|labels)[.[]"?([\w./-]*\w)/;

/** Undefined for an outdated version, a missing right and the like, which say nothing about the object's fields. */
export function refuserOf({ code, message, manager }: Request, tools: Tools): string | undefined {
  if (code === 409) return message.startsWith('Apply failed with') ? API_SERVER : undefined;
  // A person sees the refusal.
  if (tools.isInteractive(manager) || code >= 500) return undefined;
  // That rejection is the answer to a JSON patch whose condition no longer holds.
  const isInvalid = code === 422 && !message.startsWith('the server rejected our request');
  return denierIn(message) ?? (isInvalid ? API_SERVER : undefined);
}

export function refusal(stored: SavedObject, request: Request, refuser: string, tools: Tools): Failure {
  const { message } = request;
  const changes = meantChanges(stored, request, tools);
  const isNamed = ({ key }: Field): boolean =>
    new RegExp(`(?<![\\w/-])${escapeRegExp(key)}(?![\\w/-])`).test(message);
  const named = changes.flatMap(({ was, is }) => was ?? is ?? []).filter(isNamed);
  if (named.length > 0) return { refuser, fields: named };

  const [, template, map, key] = KEY_IN_MESSAGE.exec(message) ?? [];
  if (key !== undefined) {
    const place = placeOf(`${template ?? ''}${map}` as KeyField);
    return { refuser, fields: [{ ...bareAnnotation(key, { known: tools.catalogueEntry(key) }), ...place }] };
  }
  // The API server itself lets any key go.
  const dropped = changes.flatMap(({ was, is }) => (was && !is && !was.path ? was : []));
  const isOnlyChange = refuser !== API_SERVER && dropped.length > 0 && dropped.length === changes.length;
  return { refuser, fields: isOnlyChange ? dropped : [UNKNOWN_FIELD] };
}

/** For a write that was accepted, and left the object as it was. */
export function undoing(stored: SavedObject, request: Request, tools: Tools): Failure | undefined {
  const { subresource, mutations } = request;
  if (subresource !== '' || mutations.some(({ isGuards }) => isGuards)) return undefined;
  // The server rewrites other fields too, such as a quantity of 1000m.
  const isAdmissions = (field: Field): boolean =>
    !field.path || mutations.some(({ patch }) => touches(patch, pathOf(stored.kind, field)));
  const fields = meantChanges(stored, request, tools).flatMap(({ was }) =>
    was && !isKubernetesKey(was) && isAdmissions(was) ? was : [],
  );
  return fields.length > 0 ? { fields } : undefined;
}

function meantChanges(stored: SavedObject, request: Request, tools: Tools): FieldChange[] {
  const sent = request.sent();
  if (sent === undefined || isTooDeep(sent)) return [];
  const meant = toObject(intended(stored, request));
  return typeof meant === 'string' ? [] : changesBetween(stored.kind, stored, meant, tools);
}
