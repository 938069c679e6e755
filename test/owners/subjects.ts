import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { statefulSet } from '../support/index.ts';

export const KEY = 'example.com/added';

export const ownedBy = (apiVersion, kind, name = 'main') => ({
  ownerReferences: [{ apiVersion, kind, name, uid: '0a1b2c3d-0000-4000-8000-000000000001' }],
});
export const managedBy = (tool) => ({ labels: { 'app.kubernetes.io/managed-by': tool } });

/** A StatefulSet that `manager` made, and on which `writer` put one key: what an owner is asked about. */
export function caseOf({
  name = 'db',
  manager = 'manager',
  writer = 'tool',
  location = 'metadata',
  key = KEY,
  value = 'x',
  type,
  targets = {},
  ...marks
} = {}) {
  const added = { [key]: value };
  const inTemplate = location === 'template';
  const object = statefulSet(name, {
    ...marks,
    annotations: { ...marks.annotations, ...(!inTemplate && added) },
    templateAnnotations: inTemplate ? added : undefined,
  });
  const claim = { 'f:metadata': { 'f:annotations': { [`f:${key}`]: {} } } };
  object.metadata.namespace = 'shop';
  object.metadata.managedFields = [
    { manager, operation: 'Update', fieldsV1: { 'f:spec': { 'f:serviceName': {} } } },
    {
      manager: writer,
      operation: 'Update',
      fieldsV1: inTemplate ? { 'f:spec': { 'f:template': claim } } : claim,
    },
  ];
  const subject = toSubject(type ?? { group: 'apps', kind: 'StatefulSet' }, object, BUILT_IN_TOOLS);
  return { subject, annotation: subject.annotations.find((each) => each.key === key), targets };
}
