/** Conditions on the object that is written. */
import { spells, type Kind } from '../../objects/kinds.ts';
import type { ObjectFilter } from '../../policy/policy.ts';
import type { Requirement, Selector } from '../../objects/selector.ts';
import { all, at, isOneOf, not, quote, READ_COST, type Condition } from './cel.ts';
import { matches } from './patterns.ts';

export interface GuardedKind extends Kind {
  readonly plural: string;
}

export const NAME = 'object.metadata.name';
export const NAMESPACE = 'request.namespace';
export const USER = 'request.userInfo.username';

const LONGEST_NAME = 253;

export function label(key: string): string {
  return `${at('object.metadata', ['labels'])}[?${quote(key)}]`;
}

export function isOfKind(kinds: readonly GuardedKind[]): Condition {
  const listed = isOneOf(
    'request.resource.resource + "." + request.resource.group',
    kinds.map(({ plural, group }) => `${plural}.${group}`),
  );
  return { ...listed, cost: listed.cost + 3 * READ_COST };
}

export function coversObject(filter: ObjectFilter | undefined, guarded: readonly GuardedKind[]): Condition {
  const { kinds, namespaces, names, selector } = filter ?? {};
  return all(
    kinds && isOfKind(guarded.filter((kind) => kinds.some((spelling) => spells(spelling, kind)))),
    namespaces && matches(NAMESPACE, namespaces),
    names && matches(NAME, names, LONGEST_NAME),
    selector && selects(selector),
  );
}

export function selects(selector: Selector): Condition {
  return all(...selector.map(holds));
}

function holds({ key, operator, values = [] }: Requirement): Condition {
  const exists = { cel: `${label(key)}.hasValue()`, cost: 10 };
  const value = `${label(key)}.orValue("")`;
  const listed = all(exists, isOneOf(value, values));
  const compared = (sign: string): Condition =>
    all(exists, {
      cel: `${value}.matches("^[0-9]+$") && double(${value}) ${sign} double(${quote(values[0] ?? '')})`,
      cost: 50,
    });
  const conditions: Record<string, Condition> = {
    In: listed,
    NotIn: not(listed),
    Exists: exists,
    DoesNotExist: not(exists),
    Gt: compared('>'),
    Lt: compared('<'),
  };
  const condition = conditions[operator];
  if (!condition) throw new Error(`no CEL for the selector operator ${operator}`);
  return condition;
}
