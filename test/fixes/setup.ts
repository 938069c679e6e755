/** A made-up operator that no entry covers, and saved objects of it. */
import { survey } from '../../src/commands/common/survey.ts';
import { fileWith } from '../inspect/setup.ts';
import { looseCrd, statefulSet } from '../support/index.ts';

export const KEY = 'example.com/team';
export const MAP = { type: 'object', additionalProperties: { type: 'string' } };
export const having = (properties) => ({ type: 'object', properties });

export function crd(kind, spec, group = 'db.example.org') {
  const definition = looseCrd(group, 'v1', kind);
  definition.spec.versions[0].schema.openAPIV3Schema = having({ spec: having(spec) });
  return definition;
}

export function resource(kind, spec = {}, metadata = {}, apiVersion = 'db.example.org/v1') {
  return { apiVersion, kind, metadata: { name: 'main', namespace: 'shop', ...metadata }, spec };
}

export const childOf = ({ apiVersion, kind, metadata: { name, uid = 'u' } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

const claimOf = (value) =>
  typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([field, inner]) => [`f:${field}`, claimOf(inner)]))
    : {};
const merged = (one = {}, other) =>
  typeof other === 'object'
    ? {
        ...one,
        ...Object.fromEntries(
          Object.entries(other).map(([field, inner]) => [field, merged(one[field], inner)]),
        ),
      }
    : other;

/** The object as its owner made it, after `writer` has patched it. */
export function patched(object, patch, writer = 'scanner', owner = 'ledger-operator') {
  const { labels = {}, annotations = {} } = object.metadata;
  const own = JSON.parse(JSON.stringify({ spec: object.spec, metadata: { labels, annotations } }));
  const managedFields = [
    { manager: owner, operation: 'Update', fieldsV1: claimOf(own) },
    { manager: writer, operation: 'Update', fieldsV1: claimOf(patch) },
  ];
  const whole = merged(object, patch);
  return { ...whole, metadata: { ...whole.metadata, namespace: 'shop', managedFields } };
}

export const inPods = (metadata) => ({ spec: { template: { metadata } } });

/** A StatefulSet of `owner`, with a third party's key in its pod template. */
export function workload(owner, added = { annotations: { [KEY]: 'red' } }, own = {}) {
  return patched(merged(statefulSet('db', childOf(owner)), inPods(own)), inPods(added));
}

export async function assessmentsIn(...objects) {
  const filename = [typeof objects[0] === 'string' ? objects[0] : fileWith(objects, 'saved.json')];
  return (await survey({ filename }, {})).objects.flatMap(({ assessments }) => assessments);
}

/** What the first risk's owner is told. */
export async function toldOwner(...objects) {
  const [first] = (await assessmentsIn(...objects)).filter(({ risk }) => risk);
  return first.fixes().find(({ side }) => side === 'owner');
}

export const pathOf = (fix) => fix.change?.edits[0]?.path.slice(0, -1).join('.');
