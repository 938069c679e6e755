/** webhook/repair.ts in CEL: the JSON Patch that gives the stopped keys their stored value and claim back. */
import { range, uniq } from 'es-toolkit';
import { fieldPath } from '../../objects/attribution.ts';
import { ANNOTATION_BYTES, jsonPointer } from '../../objects/objects.ts';
import { at, bind, cel, list, mapAt, quote, type Variable } from './cel.ts';
import { IS_STATUS, type Place } from './write.ts';

export function repairVariables(places: readonly Place[]): Variable[] {
  return [
    ...places.map(({ name, path }) => ({
      name: `${name}Stopped`,
      about: `Those in ${path.join('.')}, each with its name in managedFields.`,
      cel: `variables.stopped.transformMapEntry(i, t, t.place == ${quote(name)}, {t.key: "f:" + t.key})`,
    })),
    {
      name: 'fits',
      about: 'Putting a value back where it no longer fits would deny the write.',
      cel: places.map(fits).join('\n&& '),
    },
    ...claimVariables(places),
    isEmptyWrite(places),
    {
      name: 'onlyAdded',
      about: 'The usual mixed write: each key is new, and its one writer holds others beside it.',
      cel: places.map(onlyAdded).join('\n&& '),
    },
    {
      name: 'finalEntries',
      about: 'The stored entries also undo what the API server did on the side, such as new times.',
      cel: cel`
        variables.isEmptyWrite ? variables.storedEntries
        : variables.ordered.map(i, !variables.rewound[i] ? variables.claims[i].entry
          : variables.claims[i].entry.transformMap(f, value, f == "fieldsV1" ? variables.rewoundFields[i] : value))`,
    },
    {
      name: 'sources',
      about: 'The index of each of them among the written entries, or -1.',
      cel: cel`
        variables.isEmptyWrite ? variables.storedIds.map(id, variables.ids.indexOf(id))
        : variables.ordered.map(i, i < size(variables.entries) ? i : -1)`,
    },
    {
      name: 'asWritten',
      about: 'Whether each of them is that written entry, unchanged.',
      cel: cel`
        variables.isEmptyWrite
        ? variables.sources.transformList(n, i, i >= 0 && variables.entries[i] == variables.storedEntries[n])
        : variables.ordered.map(i, !variables.rewound[i])`,
    },
  ];
}

function fits({ name }: Place): string {
  const [stored, stopped] = [`variables.${name}Stored`, `variables.${name}Stopped`];
  return cel`
    (!${stopped}.exists(key, key in ${stored})
      || variables.${name}Written.transformList(key, value, key in ${stored} || !(key in ${stopped}),
        size(bytes(string(key))) + size(bytes(string(key in ${stopped} ? ${stored}[key] : value))))
        .sum() <= ${ANNOTATION_BYTES})`;
}

function onlyAdded({ name, path }: Place): string {
  const held = mapAt('t.holders[0].fieldsV1', fieldPath(path));
  return cel`
    variables.stopped.all(i, t, t.place != ${quote(name)}
      || !(t.key in variables.${name}Stored) && size(t.holders) == 1
        && size(${held})
          > size(variables.${name}Stopped) + ("." in ${held} ? 1 : 0))`;
}

/** Whether two maps are equal, apart from the fields `f` for which `ignored` holds. */
function sameApartFrom(written: string, stored: string, ignored: string): string {
  return cel`
    ${written}.all(f, value, ${ignored}
      || ${stored}[?f] == optional.of(value))
    && ${stored}.all(f, ${ignored}
      || f in ${written})`;
}

function isEmptyWrite(places: readonly Place[]): Variable {
  const annotations = places.map(({ name }) =>
    sameApartFrom(`variables.${name}Written`, `variables.${name}Stored`, `f in variables.${name}Stopped`),
  );
  const aroundTemplate = places.slice(1).map(({ name, path }) => {
    const levels = range(1, path.length).map((depth) => {
      const parent = path.slice(0, depth);
      return sameApartFrom(
        mapAt('object', parent),
        mapAt('oldObject', parent),
        `f == ${quote(path[depth] ?? '')}`,
      );
    });
    return cel`
      : size(variables.${name}Stopped) > 0 ?
        ${levels.join('\n&& ')}`;
  });
  return {
    name: 'isEmptyWrite',
    about: 'Whether nothing is left of the write once those keys are out.',
    cel: cel`
      ${annotations.join('\n&& ')}
      && ["labels", "finalizers", "ownerReferences"].all(f, object.metadata[?f] == oldObject.metadata[?f])
      && ${sameApartFrom('object', 'oldObject', 'f in ["apiVersion", "kind", "metadata", "spec", "status"]')}
      && (${IS_STATUS} ? object.?status == oldObject.?status
        ${aroundTemplate.join('\n')}
        : object.?spec == oldObject.?spec)
      // The API server resets the status later, unless the kind has no such subresource. Then it is claimed.
      && (object.?status == oldObject.?status || variables.claims.all(c, c.now[?"f:status"] == c.old[?"f:status"]))
      // An apply can take a share in a field, or give one up, without changing a value.
      && (variables.entries.all(e, e.operation != "Apply") && variables.storedEntries.all(e, e.operation != "Apply")
        || variables.claims.all(i, c, c.entry.operation != "Apply" || variables.rewoundFields[i] == c.old))`,
  };
}

const ENTRIES = jsonPointer('metadata', 'managedFields');
const WRITTEN = jsonPointer('annotation-guard-written-entries');

export function mutation(places: readonly Place[]): string {
  const podSpecs = places.slice(1).map(({ path }) => [...path.slice(0, -2), 'spec']);
  return cel`
    size(variables.stopped) == 0 || !variables.fits ? [] :
    // The values.
    ${places.map(rewindValues).join('\n+ ')}
    // The claims. Without this the write would still make a new version, and wake the owner.
    + (size(variables.entries) == 0 ? []
      : !variables.isEmptyWrite && variables.onlyAdded ?
        ${places.map(removeClaims).join('\n+ ')}
      : size(variables.finalEntries) == 0 ? [JSONPatch{op: "remove", path: "${ENTRIES}"}]
      : [
        JSONPatch{op: "move", from: "${ENTRIES}", path: "${WRITTEN}"},
        JSONPatch{op: "add", path: "${ENTRIES}", value: []}
      ]
      // A value from CEL has its fields in the order of text, and the API server puts port 80 before 443.
      // Other bytes would be a new version, so what has not changed is copied, and not written.
      + variables.finalEntries.transformList(i, e, variables.asWritten[i]
        ? JSONPatch{op: "copy", from: "${WRITTEN}/" + string(variables.sources[i]), path: "${ENTRIES}/-"}
        : JSONPatch{op: "add", path: "${ENTRIES}/-", value: e})
      + ${[['spec'], ...podSpecs].map(keepBytes).join('\n+ ')}
      + [JSONPatch{op: "remove", path: "${WRITTEN}"}])`;
}

/** Under `onlyAdded` no node is left empty, so nothing needs to be rebuilt. */
function removeClaims({ name, path }: Place): string {
  const pointer = quote(`${jsonPointer('fieldsV1', ...fieldPath(path))}/f:`);
  const holds = `${at('e', ['fieldsV1', ...fieldPath(path)])}[?"f:" + t.key].hasValue()`;
  return cel`
    variables.stopped.transformList(i, t, t.place == ${quote(name)}, JSONPatch{op: "remove",
      path: "${ENTRIES}/" + string(variables.entries.transformList(n, e, ${holds}, n)[0])
        + ${pointer} + jsonpatch.escapeKey(t.key)})`;
}

function keepBytes(path: readonly string[]): string {
  const fields = ['fieldsV1', ...fieldPath(path)];
  const pointer = quote(jsonPointer(...fields));
  return cel`
    variables.finalEntries.transformList(i, e,
      !variables.asWritten[i] && ${at('e', fields)}.hasValue()
        && ${at('variables.entries[?variables.sources[i]]', fields)} == ${at('e', fields)},
      JSONPatch{op: "copy", from: "${WRITTEN}/" + string(variables.sources[i]) + ${pointer},
        path: "${ENTRIES}/" + string(i) + ${pointer}})`;
}

function rewindValues({ name, path }: Place): string {
  const [stored, stopped] = [`variables.${name}Stored`, `variables.${name}Stopped`];
  // A custom resource keeps empty maps, so those that the write made only to hold the keys must go too.
  const madeForKeys = range(path[0] === 'metadata' ? 2 : 1, path.length).map((depth) => {
    const alone = range(depth, path.length).map((end) => `size(${mapAt('object', path.slice(0, end))}) == 1`);
    const parent = path.slice(0, depth);
    return `!${at('oldObject', parent)}.hasValue()\n  && ${alone.join('\n  && ')} ? ${quote(jsonPointer(...parent))}\n: `;
  });
  const pointer = `${quote(`${jsonPointer(...path)}/`)} + jsonpatch.escapeKey(key)`;
  return cel`
    (size(${stopped}) == 0 ? []
      : size(${stopped}) == size(variables.${name}Written) && !${at('oldObject', path)}.hasValue()
      ? [JSONPatch{op: "remove", path:
        ${madeForKeys.join('')}${quote(jsonPointer(...path))}}]
      : ${stopped}.map(key, key in ${stored}
        ? JSONPatch{op: "add", path: ${pointer}, value: ${stored}[key]}
        : JSONPatch{op: "remove", path: ${pointer}}))`;
}

/** As the API server tells entries apart: an applier has one entry, whichever API version it uses. */
const IDENTITY =
  'e.?manager.orValue("") + "\\n" + (e.operation == "Apply" ? "" : e.apiVersion) + "\\n" + e.?subresource.orValue("")';

/**
 * managedFields as they would be had the write not held the stopped keys.
 * `rewound` and `rewoundFields` have one item for each of `claims`.
 */
function claimVariables(places: readonly Place[]): Variable[] {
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
