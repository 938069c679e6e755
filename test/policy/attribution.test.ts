import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { holding, keyPath, objectWith, OPERATOR, STATEFUL_SET, templatePath } from './subjects.ts';

const subjectWith = (fields) => toSubject(STATEFUL_SET, objectWith(fields), BUILT_IN_TOOLS);
const isOwner = (path, fields) =>
  subjectWith({ entries: [holding('x', [path])], ...fields }).owners.includes('x');

test.for([
  'spec.serviceName',
  'spec.template.spec.containers',
  'spec.template.metadata.labels.app',
  'data.file',
  'spec',
  'spec.template',
])('whoever holds %s is an owner', (path) => expect(isOwner(path.split('.'))).toBe(true));

test.for([
  'metadata.labels.app',
  'metadata.finalizers',
  'status.replicas',
  'spec.replicas',
  'spec.template.metadata',
  'spec.template.metadata.annotations',
  'spec.template.metadata.annotations.restartedAt',
])('holding only %s makes no owner', (path) => expect(isOwner(path.split('.'))).toBe(false));

test.for([
  ['kafka.strimzi.io/v1beta1', 'Kafka', true],
  ['argoproj.io/v1alpha1', 'Application', true],
  ['app.k8s.io/v1beta1', 'Application', false],
])('for the holder of an ownerReference to %s %s, being an owner is %s', ([apiVersion, kind, expected]) => {
  const ownerReferences = [{ apiVersion, kind, name: 'x', uid: 'u-1', controller: false }];
  expect(isOwner(['metadata', 'ownerReferences', 'k:{"uid":"u-1"}'], { ownerReferences })).toBe(expected);
});

test('the writers of a key are all who hold it, through a subresource too, each named once', () => {
  const entries = [
    holding('metallb', [keyPath('a')], { subresource: 'status' }),
    holding('one', [keyPath('a')], { operation: 'Apply' }),
  ];
  const { annotations } = subjectWith({ entries, keys: { a: ['one', 'before-first-apply'] } });
  expect(annotations.map(({ writers }) => writers)).toEqual([['metallb', 'one']]);
});

test('a claim on an absent key is no annotation', () => {
  const entries = [OPERATOR, holding('x', [keyPath('gone'), templatePath('gone')])];
  expect(subjectWith({ entries }).annotations).toEqual([]);
});

test('one key in the metadata and in the template has separate writers', () => {
  expect(subjectWith({ keys: { a: 'one' }, template: { a: 'two' } }).annotations).toMatchObject([
    { location: 'metadata', writers: ['one'] },
    { location: 'template', writers: ['two'] },
  ]);
});

test('managedFields names the pod-template keys of an object that came without its spec', () => {
  const { metadata } = objectWith({ template: { a: 'x' } });
  expect(toSubject(STATEFUL_SET, { metadata }, BUILT_IN_TOOLS).annotations).toMatchObject([
    { key: 'a', location: 'template', writers: ['x'] },
  ]);
});

test("stamping a CronJob's pod template makes no owner", () => {
  const managedFields = [holding('x', [['spec', 'jobTemplate', ...templatePath('a')]])];
  expect(
    toSubject(kindOf('batch', 'CronJob'), { metadata: { name: 'job', managedFields } }, BUILT_IN_TOOLS),
  ).toMatchObject({
    owners: [],
    annotations: [{ key: 'a', location: 'template' }],
  });
});
