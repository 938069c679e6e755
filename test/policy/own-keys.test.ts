/** Owners that hold little or nothing of an object but the key itself. */
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { judge } from '../../src/policy/judge.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { holding, keyPath, NOW, policyOf } from './subjects.ts';

const KEY = 'ops.example.org/note';
const WILDCARD = { rules: [{ keys: ['*.example.org/*'] }] };
const EXACT = { rules: [{ keys: [KEY] }] };
const STRICT = { unlisted: { action: 'remove' } };
const LEDGER = [{ apiVersion: 'db.acme.io/v1', kind: 'Ledger', name: 'db', uid: 'b7e1' }];
const managedBy = (name) => ({ 'app.kubernetes.io/managed-by': name });

/** `maker` holds the spec, and `writer` the key and whatever is in `beside`. */
function actionOn(config, { group = '', kind = 'Service', maker, writer, beside = [], ...metadata }) {
  const managedFields = [
    ...(maker ? [holding(maker, [['spec', 'selector']])] : []),
    holding(writer, [keyPath(KEY), ...beside]),
  ];
  const annotations = { [KEY]: 'x', ...metadata.annotations };
  const object = { metadata: { name: 'db', ...metadata, annotations, managedFields } };
  const subject = readSubject(kindOf(group, kind), object, BUILT_IN_TOOLS);
  return judge(subject, { policy: policyOf(config), applications: [], now: NOW })[0].decision.action;
}

test.for(
  Object.entries({
    'Helm on an account': { kind: 'ServiceAccount', writer: 'helm', labels: managedBy('Helm') },
    "Helm on a hook's account": { writer: 'helm', annotations: { 'helm.sh/hook': 'pre-install' } },
    "a newer version of Terraform's Helm provider": {
      maker: 'terraform-provider-helm_v2.16.1_x5',
      writer: 'terraform-provider-helm_v2.17.0_x5',
      labels: managedBy('Helm'),
    },
    "Flux's helm-controller on an account": {
      writer: 'helm-controller',
      labels: { 'helm.toolkit.fluxcd.io/name': 'app' },
    },
    'kubectl create on an account': { kind: 'ServiceAccount', writer: 'kubectl-create' },
    'kubectl replace after kubectl create': { maker: 'kubectl-create', writer: 'kubectl-replace' },
    'an operator under the name in its label': {
      maker: 'manager',
      writer: 'ledger-operator',
      labels: managedBy('ledger-operator'),
    },
    'a scaler': { maker: 'operator', writer: 'night-scaler', beside: [['spec', 'replicas']] },
  }),
)('only a rule with its exact name removes a key of %s', ([, scene]) => {
  expect(actionOn(WILDCARD, scene)).not.toBe('remove');
  expect(actionOn(STRICT, scene)).not.toBe('remove');
  expect(actionOn(EXACT, scene)).toBe('remove');
  expect(actionOn(WILDCARD, { ...scene, writer: 'scanner', beside: [] })).toBe('remove');
});

test.for(
  Object.entries({
    'Helm, without its marks': { maker: 'operator', writer: 'helm' },
    "kubectl replace, on an operator's object": { maker: 'operator', writer: 'kubectl-replace' },
  }),
)('%s is a third party', ([, scene]) => expect(actionOn(WILDCARD, scene)).toBe('remove'));

test("a finalizer in its API group gives a custom resource's controller away", () => {
  const entry = (name) => ({
    ...holding('manager', [keyPath(KEY)]),
    fieldsV1: {
      'f:metadata': { 'f:annotations': { [`f:${KEY}`]: {} }, 'f:finalizers': { [`v:"${name}"`]: {} } },
    },
  });
  const controllers = (name) => {
    const metadata = { name: 'db', managedFields: [entry(name)] };
    return readSubject(kindOf('db.acme.io', 'Ledger'), { metadata }, BUILT_IN_TOOLS).operatorManagers;
  };
  expect(controllers('db.acme.io/cleanup')).toEqual(['manager']);
  expect(controllers('backup.example.org/hold')).toEqual([]);
});

test.for([
  ['velero', { ownerReferences: LEDGER }, 'report'],
  ['kubectl-create', { ownerReferences: LEDGER }, 'report'],
  ['velero', { kind: 'PersistentVolumeClaim' }, 'report'],
  ['velero', {}, 'report'],
  ['helm', { kind: 'PersistentVolumeClaim' }, 'report'],
  ['ledger-operator', { kind: 'PersistentVolumeClaim', ownerReferences: LEDGER }, 'report'],
  ['pull-secrets', { kind: 'ServiceAccount' }, 'report'],
  ['ledger-operator', { kind: 'ServiceAccount', ownerReferences: LEDGER }, 'remove'],
  ['kubectl-create', {}, 'remove'],
  ['ledger-operator', { ownerReferences: LEDGER }, 'remove'],
])('on an object that %s made with %j, unlisted has the action %s', ([maker, scene, action]) => {
  expect(actionOn(STRICT, { ...scene, maker, writer: 'db-keeper' })).toBe(action);
});

test.for(['manager', 'ledger-operator'])(
  "unlisted leaves a key of %s, which may be the operator's second name",
  (writer) => {
    const scene = { maker: 'acme', writer, ownerReferences: LEDGER };
    expect(actionOn(STRICT, scene)).toBe('report');
    expect(actionOn({ unlisted: { action: 'remove', managers: [writer] } }, scene)).toBe('remove');
    expect(actionOn(STRICT, { ...scene, ownerReferences: [] })).toBe('remove');
  },
);
