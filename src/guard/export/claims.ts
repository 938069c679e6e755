/** admission/claims.ts in CEL: managedFields as they would be had the write not held the stopped keys. */
import { range, uniq } from 'es-toolkit';
import { fieldPath } from '../../objects/attribution.ts';
import { at, bind, cel, list, mapAt, quote, type Variable } from './cel.ts';
import type { Place } from './write.ts';

/** As the API server tells entries apart: an applier has one entry, whichever API version it uses. */
const IDENTITY =
  'e.?manager.orValue("") + "\\n" + (e.operation == "Apply" ? "" : e.apiVersion) + "\\n" + e.?subresource.orValue("")';

/** `rewound` and `rewoundFields` have one item for each of `claims`. */
export function claimVariables(places: readonly Place[]): Variable[] {
  return [
    { name: 'ids', about: 'What identifies each entry.', cel: `variables.entries.map(e,\n  ${IDENTITY})` },
    {
      name: 'storedIds',
      about: 'The same for the stored entries.',
      cel: `variables.storedEntries.map(e,\n  ${IDENTITY})`,
    },
    {
      name: 'claims',
      about:
        'Each entry with its fields now and before. One whose only field was overwritten is gone by now.',
      cel: cel`
        variables.entries.transformList(i, e, {
          "entry": e, "id": dyn(variables.ids[i]), "now": e.fieldsV1,
          "old": variables.storedEntries[?variables.storedIds.indexOf(variables.ids[i])].?fieldsV1.orValue({})
        }) + variables.storedEntries.transformList(i, e, !(variables.storedIds[i] in variables.ids), {
          "entry": e, "id": dyn(variables.storedIds[i]), "now": dyn({}), "old": e.fieldsV1
        })`,
    },
    ...places.flatMap((place) => [
      rewoundKeys(place),
      ...range(place.path.length - 1, 0, -1).map((depth) => rewoundParent(place, depth)),
    ]),
    {
      name: 'rewound',
      about: 'Whether each entry has a claim to rewind.',
      cel: `variables.claims.transformList(i, c, ${places.map(({ name }) => `i in variables.${name}Claims1`).join(' || ')})`,
    },
    rewoundFields(places),
    {
      name: 'remaining',
      about: 'The indexes of the claims that still hold a field.',
      cel: 'variables.rewoundFields.transformList(i, fields, size(fields) > 0, i)',
    },
    {
      name: 'ranks',
      about:
        "The API server's order. In any other, the next write would make a new version even if it is empty.",
      cel: 'variables.claims.map(c, string(c.entry.operation + c.entry.?time.orValue("") + c.id))',
    },
    {
      name: 'ordered',
      about: 'Those indexes in that order.',
      cel: cel`
        size(variables.claims) == size(variables.entries) ? variables.remaining
        : ${bind(
          'byPosition',
          `variables.remaining.transformMapEntry(n, i,\n  {size(variables.remaining.filter(j, variables.ranks[j] < variables.ranks[i])): i})`,
          'variables.remaining.transformList(n, i, byPosition[n])',
        )}`,
    },
  ];
}

/** A node claims its own field if it is a leaf, or has the child ".". */
function claimsItself(node: string): string {
  return `${node}.optMap(node, size(dyn(node)) == 0 || "." in dyn(node)).orValue(false)`;
}

/** The optional node at `path` that has these children. `child` is the value of the one named `f`. */
function node(path: readonly string[], children: string, child: string): string {
  const [now, old] = [at('variables.claims[i].now', path), at('variables.claims[i].old', path)];
  return bind(
    'children',
    children,
    cel`
      size(children) == 0
        ? (${claimsItself(old)}
          ? optional.of(dyn({})) : optional.none())
        : optional.of(dyn((children + (${claimsItself(old)}
          || ${claimsItself(now)} ? ["."] : []))
          .transformMapEntry(n, f, {f: ${child}})))`,
  );
}

function rewoundKeys({ name, path }: Place): Variable {
  const fields = fieldPath(path);
  const [now, old] = [mapAt('c.now', fields), mapAt('c.old', fields)];
  const stopped = `variables.${name}Stopped`;
  const children = cel`
    ${now}.filter(f, f != "." && !(f.substring(2) in ${stopped}))
      + ${old}.filter(f, f != "." && f.substring(2) in ${stopped})`;
  return {
    name: `${name}Claims${path.length}`,
    about: `The claims under ${path.join('.')}, for each entry that gained or lost a stopped key there.`,
    cel: cel`
      size(${stopped}) == 0 ? {} : variables.claims.transformMap(i, c,
        ${stopped}.exists(key, f, (f in ${now})
          != (f in ${old})),
        ${node(fields, children, '{}')})`,
  };
}

function rewoundParent({ name, path }: Place, depth: number): Variable {
  const fields = fieldPath(path.slice(0, depth));
  const head = quote(`f:${path[depth]}`);
  const now = mapAt('variables.claims[i].now', fields);
  const children = `${now}.filter(f, f != "." && f != ${head})\n  + (child.hasValue() ? [${head}] : [])`;
  return {
    name: `${name}Claims${depth}`,
    about: `The same under ${path.slice(0, depth).join('.')}. A node that is left empty would be a claim, so it goes.`,
    cel: cel`
      variables.${name}Claims${depth + 1}.transformMap(i, child,
        ${node(fields, children, `f == ${head} ? child.value()\n  : ${now}[?f].orValue({})`)})`,
  };
}

function rewoundFields(places: readonly Place[]): Variable {
  const tops = uniq(places.flatMap(({ path }) => fieldPath(path.slice(0, 1))));
  // Not written as optional entries: the API server's checker panics on one whose type is dyn.
  const rewound = tops.map((top) => {
    const choices = places
      .filter(({ path }) => `f:${path[0]}` === top)
      .map(({ name }) => `i in variables.${name}Claims1 ? variables.${name}Claims1[i] : `);
    return `${quote(top)}: dyn(${choices.join('')}c.now[?${quote(top)}])`;
  });
  return {
    name: 'rewoundFields',
    about: 'The fields of each entry, with the claims on the stopped keys as they were.',
    cel: cel`
      variables.claims.transformList(i, c,
        !variables.rewound[i] ? c.now
        : ${bind(
          'rewound',
          `{\n  ${rewound.join(',\n  ')}\n}`,
          `(c.now.filter(f, !(f in ${list(tops.map(quote))})) + rewound.filter(f, rewound[f].hasValue()))\n  .transformMapEntry(n, f, {f: f in rewound ? rewound[f].value() : c.now[f]})`,
        )})`,
  };
}
