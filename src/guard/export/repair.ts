/** admission/repair.ts in CEL: the JSON Patch that gives the stopped keys their stored value and claim back. */
import { range } from 'es-toolkit';
import { fieldPath } from '../../objects/attribution.ts';
import { ANNOTATION_BYTES, jsonPointer } from '../../objects/objects.ts';
import { at, cel, mapAt, quote, type Variable } from './cel.ts';
import { claimVariables } from './claims.ts';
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
