import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { membership, toApplication } from '../../src/policy/membership.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { applicationWith, objectWith, STATEFUL_SET } from './subjects.ts';

const inside = (applications, labels = { app: 'shop', tier: '1' }) =>
  membership(toSubject(STATEFUL_SET, objectWith({ labels }), BUILT_IN_TOOLS), 'applications', applications)
    .inside;
const expression = (key, operator, values) => ({ matchExpressions: [{ key, operator, values }] });

test.for([
  [undefined, false],
  [null, false],
  [{}, true],
  [{ matchLabels: null, matchExpressions: null }, true],
  [{ matchLabels: { app: 'shop' } }, true],
  [{ matchLabels: { app: 'shop', env: 'test' } }, false],
  [expression('app', 'In', ['shop', 'till']), true],
  [expression('app', 'NotIn', ['shop']), false],
  [expression('env', 'NotIn', ['test']), true],
  [expression('app', 'Exists'), true],
  [expression('constructor', 'Exists'), false],
  [expression('app', 'DoesNotExist'), false],
  [{ matchLabels: { app: 'shop' }, ...expression('env', 'Exists') }, false],
])('under the selector %j, being a member is %s', ([selector, expected]) => {
  expect(inside([applicationWith(selector)])).toBe(expected);
});

test.for([
  [expression('app', 'in', ['other'])],
  [expression('app', 'In', 'shop')],
  [{ matchLabels: { tier: 1 } }],
  [{ matchExpressions: [null] }],
  [{ matchExpressions: { key: 'app', operator: 'Exists' } }],
  ['app=shop'],
])('the malformed selector %j makes a member, which keeps its keys', ([selector]) => {
  expect(inside([applicationWith(selector)])).toBe(true);
});

test('the kind must be among componentKinds, whatever group stands beside it', () => {
  expect(inside([applicationWith({}, ['Service', 'StatefulSet'])])).toBe(true);
  expect(inside([applicationWith({}, ['Deployment'])])).toBe(false);
  for (const componentKinds of [undefined, [null, { kind: 7 }], 'junk'])
    expect(inside([toApplication({ metadata: { name: 'x' }, spec: { selector: {}, componentKinds } })])).toBe(
      false,
    );
});

test('the kind and the selector must be those of one Application', () => {
  const applications = [applicationWith({}, ['Service']), applicationWith({ matchLabels: { app: 'till' } })];
  expect(inside(applications)).toBe(false);
  expect(inside([...applications, applicationWith({})])).toBe(true);
});

test('the auto-create label makes a member even while Applications cannot be read', () => {
  expect(inside('unknown')).toBe('unknown');
  expect(inside('unknown', { 'kappnav.app.auto-create': 'true' })).toBe(true);
});
