import { configFrom } from '../../src/commands/common/configuration.ts';
import { judge } from '../../src/policy/judge.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { toApplication } from '../../src/policy/membership.ts';
import { readSubject } from '../../src/tools/subject.ts';

export { LAST_APPLIED } from '../../src/objects/subject.ts';
export const STATEFUL_SET = kindOf('apps', 'StatefulSet');
export const NOW = Date.parse('2027-01-15T12:00:00Z');

/** A managedFields entry that holds these paths, each a list of field names. */
export function holding(manager, paths, rest = {}) {
  const fieldsV1 = {};
  for (const path of paths)
    path.reduce((node, field) => (node[field.startsWith('k:') ? field : `f:${field}`] ??= {}), fieldsV1);
  return { manager, operation: 'Update', fieldsV1, ...rest };
}

export const keyPath = (key) => ['metadata', 'annotations', key];
export const templatePath = (key) => ['spec', 'template', ...keyPath(key)];
export const OPERATOR = holding('operator', [['spec', 'serviceName']]);

/** A StatefulSet of the manager "operator". `keys` and `template` map each key to its writers. */
export function objectWith({
  keys = {},
  template = {},
  entries = [OPERATOR],
  annotations,
  ...metadata
} = {}) {
  const values = (writers) => Object.fromEntries(Object.keys(writers).map((key) => [key, 'value']));
  const claims = (writers, pathOf) =>
    Object.entries(writers).flatMap(([key, names]) =>
      [names].flat().map((name) => holding(name, [pathOf(key)])),
    );
  return {
    metadata: {
      name: 'db',
      ...metadata,
      annotations: { ...values(keys), ...annotations },
      managedFields: [...entries, ...claims(keys, keyPath), ...claims(template, templatePath)],
    },
    spec: { template: { metadata: { annotations: values(template) } } },
  };
}

export const policyOf = (config) => configFrom(JSON.stringify(config));

export function applicationWith(selector, kinds = ['StatefulSet']) {
  const componentKinds = kinds.map((kind) => ({ group: 'App', kind }));
  return toApplication({ metadata: { name: 'shop' }, spec: { selector, componentKinds } });
}

export function judgements(object, config = {}, circumstances = {}) {
  const policy = policyOf(config);
  return judge(readSubject(STATEFUL_SET, object, policy.tools), {
    policy,
    applications: [],
    now: NOW,
    ...circumstances,
  });
}

/** `{ key: 'verdict action' }`, with `template:` before a pod-template key. */
export function verdicts(...args) {
  return Object.fromEntries(
    judgements(...args).map(({ annotation: { key, location }, decision: { verdict, action } }) => [
      location === 'template' ? `template:${key}` : key,
      `${verdict} ${action}`,
    ]),
  );
}

/** The verdict and action of one key. */
export function verdictOf(key, writers, config, { object, ...circumstances } = {}) {
  return verdicts(objectWith({ keys: { [key]: writers }, ...object }), config, circumstances)[key];
}
