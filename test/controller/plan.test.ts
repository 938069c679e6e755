import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { afterPatch, changesOf } from '../../src/guard/controller/patch.ts';
import { plan } from '../../src/guard/controller/plan.ts';
import { judgeStored } from '../../src/guard/controller/verdicts.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { lossSince } from '../../src/policy/preserve.ts';
import { MARKED } from '../../src/guard/tagging/tags.ts';
import { NOW, objectWith, policyOf, STATEFUL_SET } from '../policy/subjects.ts';

const WINDOW = 600_000;
const [RULED, TAGGED, OTHER, KEPT] = ['ruled', 'tagged', 'other', 'kept'].map(
  (name) => `example.com/${name}`,
);
const MARKER = 'annotation-guard/ignored-keys';
const config = policyOf({
  rules: [{ keys: [RULED] }, { keys: [TAGGED], action: 'tag' }],
  unlisted: { action: 'remove' },
  preserve: [{ keys: [KEPT], action: 'restore' }],
  tag: { marker: {} },
});
const clock = { now: NOW, settings: config.breaker };

const PAUSED = { control: { pause: {}, resumed: '' } };
const THREE_REMOVALS = { breaker: new Map([[RULED, { removals: [NOW - 3000, NOW - 2000, NOW - 500] }]]) };
const ENDED_HOLD = { cause: 'recreated', stance: 'hold', holds: 1, until: NOW, writers: [] };
const RECREATION_HELD = { breaker: new Map([[RULED, { removals: [NOW - WINDOW], fight: ENDED_HOLD }]]) };
const NEVER_REMOVED = { breaker: new Map([[RULED, { removals: [], fight: ENDED_HOLD }]]) };
const RUNNING_HOLD = { ...ENDED_HOLD, cause: 'returns', until: NOW + 1000 };
const PRESERVED = { preserved: { uid: '', values: [[KEPT, 'value']], labels: {}, finalizers: [] } };
const tag = (status) => ({
  tags: new Map([[TAGGED, status === 'marked' ? MARKED : { status, reason: 'so' }]]),
});

function setUp(keys, { state = {}, object, ...overrides } = {}) {
  const written = objectWith({
    keys: Object.fromEntries(keys.map((key) => [key, key === MARKER ? 'annotation-guard' : 'tool'])),
    ...object,
  });
  const subject = readSubject(STATEFUL_SET, written, BUILT_IN_TOOLS);
  const inputs = {
    config,
    control: { pause: null, resumed: '' },
    stops: {},
    judgements: judgeStored(subject, { config, applications: [], now: NOW }),
    loss: lossSince(state.preserved, subject, { policy: config }),
    tags: new Map(),
    unlistedRoom: 'free',
    ...overrides,
  };
  return { subject, inputs, state, planned: (now = NOW, from = state) => plan(subject, inputs, from, now) };
}

test.for([
  [
    'removes the keys of a rule and of unlisted in one patch',
    [RULED, OTHER],
    {},
    { changes: { [RULED]: null, [OTHER]: null } },
  ],
  [
    'only reports during a pause',
    [RULED, OTHER],
    { ...PAUSED, state: PRESERVED },
    { left: ['polluted', 'foreign', 'lost'] },
  ],
  [
    'leaves an object that is being deleted',
    [RULED],
    { object: { deletionTimestamp: 'now' }, state: PRESERVED },
    { left: ['polluted'] },
  ],
  [
    'goes on with rules after a stop of unlisted',
    [RULED, OTHER],
    { stops: { unlisted: { limit: 20, resumed: '' } } },
    { changes: { [RULED]: null }, left: ['foreign'] },
  ],
  [
    'stops unlisted at its limit',
    [OTHER],
    { unlistedRoom: 'full' },
    { left: ['foreign'], stopsUnlisted: true },
  ],
  [
    'waits for the patches that hold the last places under that limit',
    [OTHER],
    { unlistedRoom: 'busy' },
    { wakeIn: 200 },
  ],
  [
    'holds a key that returns after three removals',
    [RULED],
    { state: THREE_REMOVALS },
    { fights: ['returns hold'], wakeIn: WINDOW },
  ],
  [
    "paces a fight on Zalando's object",
    [RULED],
    { state: THREE_REMOVALS, object: { labels: { application: 'spilo' } } },
    { fights: ['returns persist'], wakeIn: 500 },
  ],
  [
    'holds a key that came with a recreation at once',
    [RULED],
    { state: { recreatedWith: new Set([RULED]) } },
    { fights: ['recreated hold'], wakeIn: WINDOW },
  ],
  [
    'goes on holding it while the owner has it',
    [],
    { state: RECREATION_HELD, object: { keys: { [RULED]: 'operator' } } },
    { fights: ['recreated hold'], wakeIn: 2 * WINDOW },
  ],
  [
    "tries again once it is a third party's",
    [RULED],
    { state: RECREATION_HELD },
    { changes: { [RULED]: null }, fights: ['recreated hold'] },
  ],
  [
    'tries again if no removal came before the recreation',
    [],
    { state: NEVER_REMOVED, object: { keys: { [RULED]: 'operator' } } },
    { changes: { [RULED]: null }, fights: ['recreated hold'] },
  ],
  [
    'notes a recreation during a hold',
    [RULED],
    {
      state: {
        breaker: new Map([[RULED, { removals: [], fight: RUNNING_HOLD }]]),
        recreatedWith: new Set([RULED]),
      },
    },
    { fights: ['recreated hold'], wakeIn: 1000 },
  ],
  ['removes a key while its tag is pending', [TAGGED], tag('pending'), { changes: { [TAGGED]: null } }],
  ['leaves a key whose tag is in force', [TAGGED], tag('tagged'), {}],
  [
    'reports a key that cannot be tagged, and tries again',
    [TAGGED],
    tag('cannot-tag'),
    { left: ['tag-failed'], wakeIn: 30_000 },
  ],
  ['lists a key in the marker', [TAGGED], tag('marked'), { changes: { [MARKER]: TAGGED } }],
  ['takes off a marker that lists nothing', [MARKER], {}, { changes: { [MARKER]: null } }],
  ['restores a preserved key', [], { state: PRESERVED }, { changes: { [KEPT]: 'value' } }],
  [
    'restores none where the owner would recreate the object',
    [],
    { state: PRESERVED, object: { labels: { application: 'spilo' } } },
    { left: ['lost'] },
  ],
])('the plan %s', ([, keys, options, expected]) => {
  const { patch, left, fights, stopsUnlisted, wakeAt } = setUp(keys, options).planned();
  expect({
    changes: Object.fromEntries(changesOf(patch)),
    left: left.map(({ type }) => type),
    fights: fights.map(({ fight }) => `${fight.cause} ${fight.stance}`),
    stopsUnlisted,
    wakeIn: wakeAt - NOW,
  }).toEqual({ changes: {}, left: [], fights: [], stopsUnlisted: false, wakeIn: Infinity, ...expected });
});

test('a removal counts when it has landed, and not when it is planned', () => {
  const { subject, planned } = setUp([RULED]);
  const { patch, state } = planned();
  expect(state.breaker).toBeUndefined();

  const landed = afterPatch(subject, patch, { valueOf: () => undefined }, state, clock);
  expect(landed.state.breaker).toEqual(new Map([[RULED, { removals: [NOW] }]]));
  expect(landed.notices).toMatchObject([
    { entry: { action: 'removed', keys: [{ key: RULED, value: 'value' }] } },
  ]);

  const undone = afterPatch(subject, patch, { valueOf: () => 'value' }, state, clock);
  expect(undone.state.breaker.get(RULED).fight).toMatchObject({ cause: 'admission', stance: 'hold' });
  expect(undone.notices).toEqual([]);
});

const scenes = fc
  .record({
    keys: fc.subarray([RULED, TAGGED, OTHER, KEPT, MARKER, 'meta.helm.sh/release-name']),
    gate: fc.constantFrom(
      {},
      {},
      {},
      PAUSED,
      { control: undefined },
      { standby: true },
      { stops: { suspension: { resumed: '' } } },
    ),
    state: fc.subarray([THREE_REMOVALS, PRESERVED, { recreatedWith: new Set([OTHER]) }]),
    status: fc.constantFrom('marked', 'tagged', 'pending', 'adopted', 'not-needed', 'cannot-tag'),
    unlistedRoom: fc.constantFrom('free', 'busy', 'full'),
    labels: fc.constantFrom({}, { application: 'spilo' }),
  })
  .map(({ keys, gate, state, status, unlistedRoom, labels }) => ({
    closed: Object.keys(gate).length > 0,
    ...setUp(keys, {
      ...gate,
      ...tag(status),
      unlistedRoom,
      state: Object.assign({}, ...state),
      object: { labels },
    }),
  }));

test('planning changes nothing that it is given, and planning again from its state gives the same plan', () => {
  const property = fc.property(scenes, ({ state, subject, planned }) => {
    const before = {
      state: structuredClone(state),
      subject: { ...structuredClone({ ...subject, tools: null }), tools: subject.tools },
    };
    const first = planned();
    expect({ state, subject }).toEqual(before);
    expect(planned(NOW, first.state)).toEqual(first);
    expect(first.wakeAt).toBeGreaterThan(NOW);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a plan removes only what a verdict allows, and writes nothing through a closed gate', () => {
  const property = fc.property(scenes, ({ closed, inputs, planned }) => {
    const { patch } = planned();
    if (closed) expect(changesOf(patch).size).toBe(0);
    for (const { annotation } of patch.remove) expect([RULED, TAGGED, OTHER]).toContain(annotation.key);
    if (inputs.unlistedRoom !== 'free') expect(changesOf(patch).has(OTHER)).toBe(false);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});
