import fc from 'fast-check';
import { expect } from 'vitest';
import { repair } from '../../src/guard/webhook/repair.ts';
import { annotationsPath, nest, valueAt } from '../../src/objects/objects.ts';
import { test } from '../support/fixtures.ts';
import { bodyOrFail, looseCrd, statefulSet } from '../support/index.ts';
import { annotating, dropManagedFields, FORMS, holders, inTemplate, OWNER, send } from './writes.ts';

const STOPPED = ['bad.example.com/a', 'bad.example.com/b.c-d', 'constructor'];
const HARMLESS = ['good.example.com/a', 'toString', '7'];
const PATHS = [annotationsPath('StatefulSet', 'metadata'), annotationsPath('StatefulSet', 'template')];

const someKeys = fc.dictionary(
  fc.constantFrom(...STOPPED, ...HARMLESS),
  fc.constantFrom('', 'x', '<é> & "y"'),
  { noNullPrototype: true },
);

/** RFC 6902 for objects: the parent must exist, and so must what is removed. */
function applyStrictly(document, operations) {
  for (const { op, path, value } of operations) {
    const fields = path
      .split('/')
      .slice(1)
      .map((field) => field.replaceAll('~1', '/').replaceAll('~0', '~'));
    const [parent, last] = [valueAt(document, fields.slice(0, -1)), fields.at(-1)];
    expect(parent, path).toBeTypeOf('object');
    if (op === 'add') parent[last] = value;
    else expect(Object.hasOwn(parent, last) && Reflect.deleteProperty(parent, last), path).toBe(true);
  }
  return document;
}

test('a repair applies to any pair of objects, and rewinds its keys and no others', () => {
  const optional = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
  const entry = fc.record({
    manager: fc.constantFrom('one', 'two'),
    operation: fc.constantFrom('Update', 'Apply'),
    fieldsV1: fc
      .tuple(fc.constantFrom(...PATHS), fc.constantFrom(...STOPPED, ...HARMLESS))
      .map(([path, key]) =>
        nest(
          [...path, key].map((field) => `f:${field}`),
          {},
        ),
      ),
  });
  const object = fc
    .tuple(
      optional({ annotations: someKeys, managedFields: fc.array(entry, { maxLength: 4 }) }),
      optional({ spec: optional({ template: optional({ metadata: optional({ annotations: someKeys }) }) }) }),
    )
    .map(([metadata, rest]) => JSON.stringify({ metadata: { name: 'db', ...metadata }, ...rest }));

  const property = fc.property(object, object, (before, after) => {
    const [stored, written] = [JSON.parse(before), JSON.parse(after)];
    const keysAt = (source, path) => STOPPED.filter((key) => valueAt(source, [...path, key]) !== undefined);
    // Only a key of the object's own annotations is ever held against a deletion.
    const rewinds = PATHS.map((path, index) => ({
      path,
      keys: [...new Set([...keysAt(written, path), ...(index === 0 ? keysAt(stored, path) : [])])],
    })).filter(({ keys }) => keys.length > 0);

    const repaired = applyStrictly(JSON.parse(after), repair(JSON.parse(after), stored, rewinds, ''));
    for (const path of PATHS)
      for (const key of [...STOPPED, ...HARMLESS]) {
        const rewound = rewinds.some((each) => each.path === path && each.keys.includes(key));
        expect(valueAt(repaired, [...path, key])).toBe(valueAt(rewound ? stored : written, [...path, key]));
      }
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});

const write = fc.record({
  form: fc.constantFrom(...FORMS),
  manager: fc.constantFrom('one', 'two'),
  annotations: someKeys,
  template: someKeys,
  label: fc.constantFrom(undefined, 'a', 'b'),
});

function changesOf({ annotations, template, label }, keep) {
  const only = (keys) => Object.fromEntries(Object.entries(keys).filter(([key]) => keep(key)));
  const filled = (keys) => Object.keys(only(keys)).length > 0;
  return {
    metadata: {
      ...(filled(annotations) && annotating(only(annotations)).metadata),
      ...(label && { labels: { label } }),
    },
    ...(filled(template) && inTemplate(only(template))),
  };
}

const KINDS = {
  StatefulSet: (name) => statefulSet(name),
  Sprocket: (name) => ({
    apiVersion: 'admission.example.org/v1',
    kind: 'Sprocket',
    metadata: { name },
    spec: { size: 1 },
  }),
};

test.for(Object.keys(KINDS))(
  'on a %s, any run of writes ends as it would have without the stopped keys',
  async (kind, { ns }) => {
    await ns.plane.installCrd(looseCrd('admission.example.org', 'v1', 'Sprocket'));
    await ns.startGuardWithWebhook({
      config: { kinds: [kind], rules: [{ keys: STOPPED }] },
      webhook: { failurePolicy: 'Fail' },
    });
    let count = 0;
    const create = async (tracked) => {
      const object = await ns.create(KINDS[kind](`db-${count++}`), OWNER);
      return tracked ? object : dropManagedFields(ns, object);
    };
    const outcome = (object, tracked) => ({
      values: [object.metadata.labels, ...PATHS.map((path) => valueAt(object, path) ?? {})],
      claims: [...STOPPED, ...(tracked ? [...HARMLESS, 'label'] : [])].map((key) =>
        holders(object, key).sort(),
      ),
    });

    const property = fc.asyncProperty(
      fc.array(write, { minLength: 2, maxLength: 5 }),
      fc.boolean(),
      async (writes, tracked) => {
        let [polluted, clean] = [await create(tracked), await create(tracked)];
        for (const each of writes) {
          const form = kind === 'Sprocket' ? each.form.replace('strategic ', '') : each.form;
          const how = { form, manager: each.manager };
          const before = polluted;
          polluted = bodyOrFail(
            await send(
              ns,
              polluted,
              changesOf(each, () => true),
              how,
            ),
          );
          clean = bodyOrFail(
            await send(
              ns,
              clean,
              changesOf(each, (key) => HARMLESS.includes(key)),
              how,
            ),
          );
          expect(outcome(polluted, tracked), JSON.stringify(before)).toEqual(outcome(clean, tracked));
        }
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 30, endOnFailure: true });
  },
);
