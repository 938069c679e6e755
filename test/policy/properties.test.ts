import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applicationWith, judgements, LAST_APPLIED, objectWith, OPERATOR } from './subjects.ts';

const PROTECTED = [
  'deployment.kubernetes.io/revision',
  'meta.helm.sh/release-name',
  'annotation-guard/ignored-keys',
  'db.vendor.io/hash',
];
const KEYS = [
  ...PROTECTED,
  'kappnav.status.value',
  'kappnav.subkind',
  'downscaler/uptime',
  'a.example.net/x',
  'b.example.net/y',
  'bare',
];
const MANAGERS = [
  'operator',
  'scanner',
  'velero',
  'kubectl-annotate',
  'before-first-apply',
  'ancient-changes',
];

const some = (items) => fc.subarray(items, { minLength: 1 });
const partly = (fields, requiredKeys = []) => fc.record(fields, { requiredKeys });
const few = (item) => fc.array(item, { maxLength: 3 });

const keys = fc.uniqueArray(fc.constantFrom(...KEYS, 'kappnav.*', '*.io/*', '*.example.net/*', 'd*'), {
  minLength: 1,
  maxLength: 5,
});
const managers = some(['scanner', 'velero', 'kubectl*', '*']);
const objects = fc.constantFrom(
  { names: ['d*'] },
  { kinds: ['sts'] },
  { kinds: ['cm'] },
  { selector: 'app=shop' },
);
const outside = fc.constantFrom('applications', { selector: 'app=shop' });
const action = fc.constantFrom('remove', 'remove', 'tag', 'report');
const until = fc.constantFrom('2020-01-01', '2040-01-01');

const allowEntry = fc.oneof(
  partly({ keys, managers, objects, until }, ['keys']),
  partly({ managers, objects, until }, ['managers']),
);
const config = fc.record({
  allow: fc.array(allowEntry, { maxLength: 1 }),
  rules: few(partly({ keys, managers, objects, outside, action }, ['keys'])),
  unlisted: partly({ action, outside, managers }, ['action']),
});

const writers = fc.dictionary(fc.constantFrom(...KEYS), fc.subarray(MANAGERS, { maxLength: 2 }), {
  minKeys: 3,
});
const shape = fc.record({
  keys: writers,
  template: writers,
  entries: fc.constantFrom([OPERATOR], [OPERATOR], []),
  labels: fc.constantFrom({}, { app: 'shop' }),
  ownerReferences: fc.constant([{ apiVersion: 'db.vendor.io/v1', kind: 'Database', name: 'db', uid: '1' }]),
  annotations: fc.constantFrom({}, { [LAST_APPLIED]: '{"metadata":{"annotations":{"bare":""}}}' }),
});
const applications = fc.constantFrom([], 'unknown', [applicationWith({ matchLabels: { app: 'shop' } })]);
const circumstances = partly({ applications, admission: fc.constant({ user: 'someone' }) });

function removals(fields, ...rest) {
  return judgements(objectWith(fields), ...rest)
    .filter(({ decision }) => decision.action === 'remove')
    .map(({ annotation: { key, location } }) => ({ key, location }));
}

/** Also makes sure that the samples are not so tame that nothing is ever removed. */
function always(check) {
  const numRuns = 400;
  let withRemovals = 0;
  fc.assert(
    fc.property(
      fc.record({ fields: shape, settings: config, around: circumstances, entry: allowEntry }),
      (sample) => {
        const removed = removals(sample.fields, sample.settings, sample.around);
        if (removed.length > 0) withRemovals++;
        check({ ...sample, removed });
      },
    ),
    { seed: 1, numRuns },
  );
  expect(withRemovals).toBeGreaterThan(numRuns / 10);
}

test('no configuration removes a protected key', () => {
  always(({ removed }) => expect(removed.filter(({ key }) => PROTECTED.includes(key))).toEqual([]));
});

test.for(['allow', 'preserve'])('adding an entry to "%s" never adds a removal', (list) => {
  always(({ fields, settings, around, entry, removed }) => {
    const added = list === 'allow' ? entry : { keys: entry.keys ?? ['*'] };
    const wider = { ...settings, [list]: [added, ...(settings[list] ?? [])] };
    expect(removed).toEqual(expect.arrayContaining(removals(fields, wider, around)));
  });
});

test('a cleaned object needs no second patch', () => {
  always(({ fields, settings, around, removed }) => {
    const cleaned = { ...fields, keys: { ...fields.keys }, template: { ...fields.template } };
    for (const { key, location } of removed)
      delete cleaned[location === 'metadata' ? 'keys' : 'template'][key];
    expect(removals(cleaned, settings, around)).toEqual([]);
  });
});

test('without sight of the Applications, nothing goes that some Application would have kept', () => {
  always(({ fields, settings, around }) => {
    const among = (list) => removals(fields, settings, { ...around, applications: list });
    expect(among([applicationWith({})])).toEqual(expect.arrayContaining(among('unknown')));
  });
});

test('a stored pod-template key is never removed', () => {
  always(({ fields, settings, around }) => {
    expect(removals({ ...fields, keys: {} }, settings, { ...around, admission: undefined })).toEqual([]);
  });
});
