import { UserError } from '../errors.ts';
import { textAt, valueAt, type StringMap } from './objects.ts';

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

/** Every requirement must hold, so an empty selector matches everything. */
export type Selector = readonly Requirement[];

/** Reads matchLabels and matchExpressions. What is malformed in them narrows nothing. */
export function fromLabelSelector(selector: unknown): Selector {
  const labels = valueAt(selector, ['matchLabels']);
  const exact = Object.entries(typeof labels === 'object' ? (labels ?? {}) : {}).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [String(value ?? '')],
  }));
  const expressions = listAt(selector, 'matchExpressions')
    .filter((each) => textAt(each, ['operator']))
    .map((each) => ({
      key: textAt(each, ['key']) ?? '',
      operator: textAt(each, ['operator']) ?? '',
      values: listAt(each, 'values').map(String),
    }));
  return [...exact, ...expressions];
}

function listAt(root: unknown, field: string): unknown[] {
  return [valueAt(root, [field]) ?? []].flat();
}

export function selects(selector: Selector, labels: StringMap): boolean {
  return selector.every((requirement) => holds(requirement, textAt(labels, [requirement.key])));
}

function holds({ operator, values }: Requirement, label: string | undefined): boolean {
  const listed = label !== undefined && (values?.includes(label) ?? false);
  switch (operator) {
    case 'In':
      return listed;
    case 'NotIn':
      return !listed;
    case 'Exists':
      return label !== undefined;
    case 'DoesNotExist':
      return label === undefined;
    case 'Gt':
      return /^\d+$/.test(label ?? '') && Number(label) > Number(values?.[0]);
    case 'Lt':
      return /^\d+$/.test(label ?? '') && Number(label) < Number(values?.[0]);
    default:
      // The Application CRD does not check operators. Matching makes a member, which keeps its keys.
      return true;
  }
}

const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;
const LABEL_KEY = /^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  in: 'In',
  notin: 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
};

/** The syntax of `kubectl --selector`. */
export function parseSelector(text: string): Selector {
  if (text.length > 4096) throw new UserError('a selector holds at most 4096 characters. Split the entry.');
  return text.split(/,(?![^()]*\))/).map((clause) => {
    const requirement = parseClause(clause.trim());
    if (requirement && isValid(requirement)) return requirement;
    throw new UserError(
      `"${clause.trim()}" is not a label selector. Write it as for kubectl: tier=db, tier!=db, tier in (db,cache), tier or !tier.`,
    );
  });
}

function parseClause(clause: string): Requirement | undefined {
  const [, not, bareKey] = /^(!?)\s*([\w./-]+)$/.exec(clause) ?? [];
  if (bareKey) return { key: bareKey, operator: not ? 'DoesNotExist' : 'Exists' };

  const [, key, operator = '', values = ''] =
    /^([\w./-]+)\s*(==|!=|[=<>])\s*([\w.-]*)$/.exec(clause) ??
    /^([\w./-]+)\s+(in|notin)\s*\(([^()]+)\)$/i.exec(clause) ??
    [];
  if (key === undefined) return undefined;
  return {
    key,
    operator: OPERATORS[operator.toLowerCase()] ?? operator,
    values: values.split(',').map((value) => value.trim()),
  };
}

function isValid({ key, operator, values }: Requirement): boolean {
  const value = operator === 'Gt' || operator === 'Lt' ? /^\d+$/ : LABEL_VALUE;
  return LABEL_KEY.test(key) && (values ?? []).every((each) => value.test(each));
}
