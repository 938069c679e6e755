import fc from 'fast-check';
import { expect, test } from 'vitest';
import { metadataOf } from '../../src/guard/controller/patch.ts';
import { plan } from '../../src/guard/controller/plan.ts';
import { judgeWrite } from '../../src/guard/webhook/verdicts.ts';
import { lossSince, preservedKeys } from '../../src/policy/preserve.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { NOW, policyOf, STATEFUL_SET } from '../policy/subjects.ts';

const NAMES = ['dr.example.com/a', 'dr.example.com/b', 'constructor', 'orphan', 'foregroundDeletion'];
const USERS = ['operator', 'dr-tool', 'system:serviceaccount:kube-system:generic-garbage-collector'];

const some = (...patterns) => fc.subarray(patterns, { minLength: 1 });
const names = some('*', 'dr.example.com/*', ...NAMES);
const entry = fc.record(
  {
    finalizers: names,
    action: fc.constantFrom('restore', 'restore', 'report'),
    keys: names,
    labels: names,
    users: some('*', 'system:*', ...USERS),
    objects: fc.constantFrom({ selector: 'constructor' }, { kinds: ['sts'] }),
  },
  { requiredKeys: ['finalizers', 'action'] },
);
const map = fc.dictionary(fc.constantFrom(...NAMES), fc.constantFrom('', 'x'), { noNullPrototype: true });
const metadata = fc.record({ annotations: map, labels: map, finalizers: fc.shuffledSubarray(NAMES) });

const subjectOf = (fields, { tools }) =>
  readSubject(STATEFUL_SET, { metadata: { name: 'db', uid: '1', ...fields } }, tools);
const lostIn = (loss) => loss?.keys.map(({ annotation }) => annotation.key) ?? [];

test('no setting makes an object undeletable', () => {
  let kept = 0;
  const property = fc.property(
    fc.array(entry, { minLength: 1, maxLength: 3 }),
    fc.tuple(metadata, metadata),
    fc.constantFrom(...USERS),
    fc.constantFrom([], [], [0], [0, 1]),
    (preserve, versions, user, deleting) => {
      const config = policyOf({ preserve });
      const [stored, written] = versions.map((each, index) =>
        subjectOf({ ...each, deletionTimestamp: deleting.includes(index) ? 'now' : undefined }, config),
      );
      const inputs = { config, applications: [], exempt: new Map() };
      const { held } = judgeWrite({ stored, written, subResource: '', user }, inputs, NOW);
      if (stored.deleting) expect(held).toEqual([]);
      for (const { key } of held.filter(({ finalizer }) => finalizer)) {
        kept++;
        expect(key).not.toMatch(/orphan|foreground/);
        const naming = config.preserve.filter(({ users }) => users?.matches(user));
        expect(naming.some((each) => each.action === 'restore' && each.finalizers.matches(key))).toBe(true);
      }

      const preserved = preservedKeys(undefined, stored, { policy: config });
      const loss = lossSince(preserved, written, { policy: config });
      const gate = { config, control: { pause: null, resumed: '' }, stops: {}, unlistedRoom: 'free' };
      const { patch } = plan(written, { ...gate, judgements: [], loss, tags: new Map() }, { preserved }, NOW);
      expect(patch.restore.filter(({ finalizer }) => finalizer || written.deleting)).toEqual([]);
      expect(metadataOf(patch)).not.toHaveProperty('finalizers');
    },
  );
  fc.assert(property, { seed: 23, numRuns: 250 });
  expect(kept).toBeGreaterThan(10);
});

test('while a finalizer stays lost, labels are still followed, and an exempt one is forgotten', () => {
  const policy = policyOf({ preserve: [{ labels: ['a', 'b'], finalizers: ['f'], action: 'restore' }] });
  let preserved;
  const see = (fields, exempt) => {
    const subject = subjectOf(fields, policy);
    preserved = preservedKeys(preserved, subject, { policy, exempt });
    return lossSince(preserved, subject, { policy });
  };
  see({ labels: { a: 'old' }, finalizers: ['f'] });
  expect(lostIn(see({ labels: { a: 'new', b: 'added' } }))).toEqual(['f']);
  expect(see({}).keys.map(({ annotation }) => annotation.value)).toEqual(['new', 'added', undefined]);
  expect(lostIn(see({}, new Set(['a', 'f'])))).toEqual(['b']);
});

test('a label that is no longer preserved does not come back, although a finalizer stays lost', () => {
  const objects = { selector: 'dr=on' };
  const policy = policyOf({ preserve: [{ labels: ['a'], finalizers: ['f'], objects, action: 'restore' }] });
  const versions = [
    { labels: { dr: 'on', a: '1' }, finalizers: ['f'] },
    { labels: { dr: 'on', a: '1' } },
    { labels: { dr: 'off', a: '1' } },
    { labels: { dr: 'off' } },
  ].map((fields) => subjectOf(fields, policy));
  const preserved = versions.reduce((earlier, each) => preservedKeys(earlier, each, { policy }), undefined);
  expect(lostIn(lossSince(preserved, versions.at(-1), { policy }))).toEqual(['f']);
});

test.for([
  ['restore', 'member', []],
  ['report', 'member', []],
  ['restore', '!member', ['noise.example.net/a']],
  ['report', '!member', []],
  ['report', 'other', ['noise.example.net/a']],
])('under "%s", a wiped label still protects from a rule outside "%s"', ([action, selector, expected]) => {
  const config = policyOf({
    rules: [{ keys: ['noise.example.net/*'], outside: { selector } }],
    preserve: [{ labels: ['member'], action }],
  });
  const [stored, written] = [
    { labels: { member: 'yes' } },
    {
      annotations: { 'noise.example.net/a': '1' },
      managedFields: [
        {
          manager: 'noise',
          operation: 'Update',
          fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:noise.example.net/a': {} } } },
        },
      ],
    },
  ].map((fields) => subjectOf(fields, config));
  const inputs = { config, applications: [], exempt: new Map() };
  const { stopped } = judgeWrite({ stored, written, subResource: '', user: 'noise' }, inputs, NOW);
  expect(stopped.map(({ annotation }) => annotation.key)).toEqual(expected);
});

test.for([
  [{ action: 'restore' }, 'Give keys, labels or finalizers'],
  [{ labels: ['a'], users: ['operator'] }, 'applies only to "finalizers"'],
])('the entry %j is refused', ([refused, cause]) => {
  expect(() => policyOf({ preserve: [refused] })).toThrow(cause);
});
