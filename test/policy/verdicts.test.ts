import { describe, expect, test } from 'vitest';
import {
  applicationWith,
  holding,
  keyPath,
  LAST_APPLIED,
  objectWith,
  OPERATOR,
  verdictOf,
  verdicts,
} from './subjects.ts';

const KEY = 'scanner.example.net/seen';
const STATUS = 'kappnav.status.value';
const STRICT = { unlisted: { action: 'remove' } };
const naming = (key, rest) => ({ rules: [{ keys: [key], ...rest }] });
const ownedBy = (apiVersion) => ({
  object: { ownerReferences: [{ apiVersion, kind: 'Thing', name: 'x', uid: '1' }] },
});

describe('protected', () => {
  test.for([
    'deployment.kubernetes.io/revision',
    'meta.helm.sh/release-name',
    'annotation-guard/ignored-keys',
  ])('a rule that names %s exactly does not remove it', (key) =>
    expect(verdictOf(key, 'stranger', naming(key))).toBe('protected none'),
  );

  test.for([
    ['db.vendor.io/v1', 'vendor.io/x', 'protected none'],
    ['db.vendor.io/v1', 'other.vendor.io/x', 'protected none'],
    ['db.vendor.io/v1', 'Vendor.IO/x', 'protected none'],
    ['db.vendor.io/v1', 'notvendor.io/x', 'foreign remove'],
    ['db.vendor.io/v1', 'vendor.io.example.net/x', 'foreign remove'],
    ['vendor.io/v1', 'other.io/x', 'foreign remove'],
    ['db.vendor.co.uk/v1', 'vendor.co.uk/x', 'protected none'],
    ['db.vendor.co.uk/v1', 'other.co.uk/x', 'foreign remove'],
    ['team.github.io/v1', 'team.github.io/x', 'protected none'],
    ['team.github.io/v1', 'other.github.io/x', 'foreign remove'],
    ['db.corp.internal/v1', 'corp.internal/x', 'protected none'],
    ['apps/v1', 'apps/x', 'foreign remove'],
    ['v1', 'x', 'foreign remove'],
  ])('under an ownerReference to %s, %s is %s', ([apiVersion, key, verdict]) => {
    expect(verdictOf(key, 'stranger', STRICT, ownedBy(apiVersion))).toBe(verdict);
  });
});

describe('allowed', () => {
  const allowing = (entry) => ({ ...naming(KEY), allow: [entry] });

  test('an allow entry, a preserve entry and an exemption each beat a rule', () => {
    expect(verdictOf(KEY, 'scanner', naming(KEY))).toBe('polluted remove');
    expect(verdictOf(KEY, 'scanner', allowing({ keys: ['scanner.*'] }))).toBe('allowed none');
    expect(verdictOf(KEY, 'scanner', { ...naming(KEY), preserve: [{ keys: [KEY] }] })).toBe('allowed none');
    expect(verdictOf(KEY, 'scanner', naming(KEY), { exempt: new Set([KEY]) })).toBe('allowed none');
  });

  test('every field of an entry must match', () => {
    const objects = { kinds: ['sts'], names: ['d*'], selector: 'tier=db' };
    const entry = { keys: [KEY], managers: ['scan*'], objects };
    const under = (change) =>
      verdictOf(KEY, 'scanner', allowing({ ...entry, ...change }), { object: { labels: { tier: 'db' } } });
    expect(under({})).toBe('allowed none');
    for (const change of [
      { keys: ['other'] },
      { managers: ['velero'] },
      { objects: { ...objects, kinds: ['Deployment'] } },
      { objects: { ...objects, names: ['web'] } },
      { objects: { ...objects, selector: 'tier=web' } },
    ])
      expect(under(change)).toBe('polluted remove');
  });

  test('an entry lasts to the end of its last UTC day', () => {
    const at = (time) =>
      verdictOf(KEY, 'scanner', allowing({ keys: [KEY], until: '2027-01-31' }), { now: Date.parse(time) });
    expect(at('2027-01-31T23:59:59.999Z')).toBe('allowed none');
    expect(at('2027-02-01T00:00:00Z')).toBe('polluted remove');
  });

  test.for([
    [[]],
    [['before-first-apply']],
    [['ancient-changes']],
    [['annotation-guard']],
    [['scanner', 'velero']],
  ])("a key with the writers %j satisfies an entry's managers", ([writers]) =>
    expect(verdictOf(KEY, writers, allowing({ managers: ['velero'] }))).toBe('allowed none'),
  );

  test('an entry with users keeps the key wherever the user is unknown', () => {
    const config = allowing({ keys: [KEY], users: ['system:serviceaccount:backup:*'] });
    const by = (user) => verdictOf(KEY, 'scanner', config, { admission: { user } });
    expect(verdictOf(KEY, 'scanner', config)).toBe('allowed none');
    expect(by('system:serviceaccount:backup:velero')).toBe('allowed none');
    expect(by('system:serviceaccount:shop:default')).toBe('polluted remove');
  });
});

describe('declared', () => {
  const applied = (manifest) => ({ object: { annotations: { [LAST_APPLIED]: manifest } } });

  test('a key in the last-applied manifest stays, whoever wrote it last', () => {
    const manifest = JSON.stringify({ metadata: { annotations: { [STATUS]: 'another value' } } });
    expect(verdictOf(STATUS, 'controller', {}, applied(manifest))).toBe('declared none');
  });

  test.for([
    '{"metadata":',
    'null',
    '[]',
    JSON.stringify({ spec: { template: { metadata: { annotations: { [STATUS]: '' } } } } }),
  ])('the manifest %s does not declare a metadata key', (manifest) =>
    expect(verdictOf(STATUS, 'controller', {}, applied(manifest))).toBe('polluted remove'),
  );

  test("server-side apply declares an owner's key, and not a stranger's", () => {
    const appliedBy = (manager) => ({
      object: { entries: [OPERATOR, holding(manager, [keyPath(STATUS)], { operation: 'Apply' })] },
    });
    expect(verdictOf(STATUS, [], {}, appliedBy('operator'))).toBe('declared none');
    expect(verdictOf(STATUS, [], {}, appliedBy('stranger'))).toBe('polluted remove');
  });
});

describe.for([
  ['load-bearing', 'downscaler/original-replicas', 'stranger'],
  ['owner', 'downscaler.example.net/hash', ['stranger', 'operator']],
])('%s', ([verdict, key, writers]) => {
  test('neither a wildcard nor "unlisted" removes the key', () => {
    expect(verdictOf(key, writers, { ...naming('downscaler*'), ...STRICT })).toBe(`${verdict} none`);
  });

  test('a rule that names the key exactly removes it', () => {
    expect(verdictOf(key, writers, naming(key))).toBe('polluted remove');
    expect(verdictOf(key, writers, naming(`{${key},other}`))).toBe('polluted remove');
  });

  test('naming the key for other objects does not hand it to a wildcard', () => {
    const rules = [{ keys: [key], objects: { names: ['web'] } }, { keys: ['downscaler*'] }];
    expect(verdictOf(key, writers, { rules })).toBe(`${verdict} none`);
  });

  test('naming the key to report it does not hand it to an earlier wildcard', () => {
    const rules = [{ keys: ['downscaler*'] }, { keys: [key], action: 'report' }];
    expect(verdictOf(key, writers, { rules })).toBe('polluted report');
  });
});

describe('member and polluted', () => {
  const applications = [applicationWith({ matchLabels: { app: 'shop' } })];
  const labelled = (app) => ({ applications, object: { labels: { app } } });

  test("kAppNav's status stays on a member and leaves any other object", () => {
    expect(verdictOf(STATUS, 'controller', {}, labelled('shop'))).toBe('member none');
    expect(verdictOf(STATUS, 'controller', {}, labelled('kafka'))).toBe('polluted remove');
  });

  test('the first rule that matches decides, also that the object is a member', () => {
    const rules = [{ keys: [KEY], outside: { selector: 'app=shop' }, action: 'tag' }, { keys: [KEY] }];
    expect(verdictOf(KEY, 'scanner', { rules }, labelled('shop'))).toBe('member none');
    expect(verdictOf(KEY, 'scanner', { rules }, labelled('kafka'))).toBe('polluted tag');
  });

  test('unreadable Applications suspend only the rules that need them', () => {
    const rules = [{ keys: [STATUS], outside: 'applications' }, { keys: [KEY] }];
    const object = objectWith({ keys: { [STATUS]: 'controller', [KEY]: 'scanner' } });
    expect(verdicts(object, { rules, ...STRICT }, { applications: 'unknown' })).toEqual({
      [STATUS]: 'polluted none',
      [KEY]: 'polluted remove',
    });
  });

  test.for([
    [['scanner'], 'polluted remove'],
    [[], 'unattributed none'],
    [['ancient-changes'], 'unattributed none'],
    [['scanner', 'backup'], 'foreign report'],
  ])("under a rule's managers, a key with the writers %j is %s", ([writers, verdict]) => {
    expect(verdictOf(KEY, writers, naming(KEY, { managers: ['*an*'] }))).toBe(verdict);
  });

  test('a rule with users applies only at admission, to those users', () => {
    const config = naming(KEY, { users: ['scanner'] });
    expect(verdictOf(KEY, 'x', config)).toBe('foreign report');
    expect(verdictOf(KEY, 'x', config, { admission: { user: 'backup' } })).toBe('foreign report');
    expect(verdictOf(KEY, 'x', config, { admission: { user: 'scanner' } })).toBe('polluted remove');
  });

  test('a pod-template key is only reported once it is stored', () => {
    const object = objectWith({ template: { [STATUS]: 'controller' } });
    expect(verdicts(object)).toEqual({ [`template:${STATUS}`]: 'polluted report' });
    expect(verdicts(object, {}, { admission: { user: 'x' } })).toEqual({
      [`template:${STATUS}`]: 'polluted remove',
    });
  });

  test("a key that overwrote the owner's is only reported", () => {
    const overwritten = new Set([KEY]);
    expect(verdictOf(KEY, 'scanner', naming(KEY), { overwritten })).toBe('polluted report');
    expect(verdictOf(KEY, 'scanner', STRICT, { overwritten })).toBe('foreign report');
  });
});

describe('unattributed and foreign', () => {
  const unlisted = (fields) => ({ unlisted: { action: 'remove', ...fields } });

  test.for([[[]], [['before-first-apply']], [['ancient-changes']]])(
    'a key with the writers %j is unattributed',
    ([writers]) => {
      expect(verdictOf(KEY, writers, STRICT)).toBe('unattributed none');
      expect(verdictOf(KEY, writers, naming(KEY))).toBe('polluted remove');
    },
  );

  test.for(['remove', 'tag', 'report', 'none'])(
    'a foreign key gets the action %s from "unlisted"',
    (action) => {
      expect(verdictOf(KEY, 'scanner', unlisted({ action }))).toBe(`foreign ${action}`);
    },
  );

  test.for([[[]], [['before-first-apply']], [['ancient-changes']]])(
    '"unlisted" only reports where the spec is held by %j',
    ([managers]) => {
      const entries = managers.map((manager) => ({ ...OPERATOR, manager }));
      expect(verdictOf(KEY, 'scanner', STRICT, { object: { entries } })).toBe('foreign report');
    },
  );

  test.for([
    [undefined, 'foreign report'],
    [['*'], 'foreign report'],
    [['kubectl-annotate'], 'foreign remove'],
    [['kubectl*'], 'foreign remove'],
    [['scanner'], 'foreign none'],
  ])('with the managers %j, a key from kubectl is %s', ([managers, verdict]) => {
    expect(verdictOf(KEY, 'kubectl-annotate', unlisted({ managers }))).toBe(verdict);
  });

  test('"unlisted" does nothing inside its scope, or where it cannot tell', () => {
    const among = (applications) =>
      verdictOf(KEY, 'scanner', unlisted({ outside: 'applications' }), { applications });
    expect(among([])).toBe('foreign remove');
    expect(among([applicationWith({})])).toBe('foreign none');
    expect(among('unknown')).toBe('foreign none');
  });

  test('a key with the name of a JavaScript property is a key like any other', () => {
    const object = { annotations: { [LAST_APPLIED]: '{"metadata":{"annotations":{}}}' } };
    expect(verdictOf('constructor', 'scanner', STRICT, { object })).toBe('foreign remove');
  });
});
