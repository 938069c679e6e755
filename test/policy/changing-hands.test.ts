import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { observeChange } from '../../src/guard/controller/history.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { judge } from '../../src/policy/judge.ts';
import { keysToPrevent } from '../../src/policy/write.ts';
import { holding, keyPath, LAST_APPLIED, NOW, objectWith, policyOf, STATEFUL_SET } from './subjects.ts';

const KEY = 'tool.example.org/note';
const DATABASE = { group: 'db.example.com', kind: 'Database' };
const SPEC = ['spec', 'size'];
const controller = (...paths) => holding('db-operator', [['status', 'phase'], ...paths]);

function version(type, value, entries, annotations = {}) {
  return readSubject(
    type,
    objectWith({ uid: 'one', entries, annotations: { [KEY]: value, ...annotations } }),
    BUILT_IN_TOOLS,
  );
}

function prevented(stored, written) {
  const policy = policyOf({ unlisted: { action: 'remove' } });
  const inputs = { policy, applications: [], now: NOW, admission: { user: 'someone' } };
  return keysToPrevent(stored, written, '', inputs).map(({ annotation }) => annotation.key);
}

test.for([
  ['kustomize-controller', []],
  ['some-tool', [KEY]],
])("the webhook on %s applying over an owner's key", ([manager, expected]) => {
  const stored = version(STATEFUL_SET, '1', [holding('operator', [SPEC, keyPath(KEY)])]);
  const applier = holding(manager, [keyPath(KEY)], { operation: 'Apply' });
  expect(prevented(stored, version(STATEFUL_SET, '2', [holding('operator', [SPEC]), applier]))).toEqual(
    expected,
  );
});

test("the webhook lets a declared key pass from a resource's controller to a third party", () => {
  const manifest = { [LAST_APPLIED]: JSON.stringify({ metadata: { annotations: { [KEY]: '0' } } }) };
  const kubectl = holding('kubectl-client-side-apply', [SPEC, keyPath(LAST_APPLIED)]);
  const stored = version(DATABASE, '1', [kubectl, controller(keyPath(KEY))], manifest);
  const written = version(
    DATABASE,
    '2',
    [kubectl, controller(), holding('backup', [keyPath(KEY)])],
    manifest,
  );
  expect(prevented(stored, written)).toEqual([]);
});

test("a key that a resource's controller took over from Helm is only reported, though a rule names it", () => {
  const before = version(DATABASE, '1', [holding('helm', [SPEC, keyPath(KEY)])]);
  const after = version(DATABASE, '2', [holding('helm', [SPEC]), controller(keyPath(KEY))]);
  const overwritten = observeChange({}, { id: 'db', before, after }).overwritten?.keys;
  const policy = policyOf({ rules: [{ keys: [KEY] }] });
  expect(judge(after, { policy, applications: [], now: NOW, overwritten })).toMatchObject([
    { decision: { action: 'report' } },
  ]);
});
