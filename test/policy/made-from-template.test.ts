/** On a Pod or a claim, a workload's controller passes for the owner, and the operator for a third party. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { judge } from '../../src/policy/judge.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { PROJECT, runCli } from '../support/index.ts';
import { holding, keyPath, NOW, policyOf } from './subjects.ts';

const KEY = 'ledger.example.com/primary';
const KUBERNETES = 'kube-controller-manager';
const STRICT = { unlisted: { action: 'remove' } };
const naming = (...managers) => ({ unlisted: { action: 'remove', managers } });
const ownedBy = (apiVersion, kind) => [{ apiVersion, kind, name: 'db', uid: 'b7e1' }];
const SPILO = { labels: { application: 'spilo' } };

/** What happens to KEY on an object of which only the metadata is known. */
function actionOn({
  kind = 'Pod',
  maker = KUBERNETES,
  writer = 'ledger',
  others = [],
  config = STRICT,
  ...rest
}) {
  const managedFields = [
    holding(maker, [
      ['spec', 'a'],
      ['spec', 'b'],
    ]),
    holding(writer, [keyPath(KEY)]),
    ...others,
  ];
  const metadata = { name: 'db-0', annotations: { [KEY]: 'x' }, managedFields, ...rest };
  const subject = readSubject(kindOf('', kind), { metadata }, BUILT_IN_TOOLS);
  return judge(subject, { policy: policyOf(config), applications: [], now: NOW })[0].decision.action;
}

test.for(
  Object.entries({
    'on a Pod': {},
    'on a claim': { kind: 'PersistentVolumeClaim' },
    'on a claim that was made beforehand': { kind: 'PersistentVolumeClaim', maker: 'migration' },
    'on Endpoints': { kind: 'Endpoints' },
    'where the control plane is one binary': { kind: 'PersistentVolumeClaim', maker: 'k3s' },
    'where its name is unknown': { maker: 'plane', ownerReferences: ownedBy('apps/v1', 'StatefulSet') },
    "under another project's StatefulSet": {
      maker: 'kruise-manager',
      ownerReferences: ownedBy('apps.kruise.io/v1beta1', 'StatefulSet'),
    },
    'after someone edited the spec': { others: [holding('resizer', [['spec', 'c']])] },
    'when a listed operator runs under another name': SPILO,
    'when "managers" merely matches the writer': { config: naming('l*') },
    'when "managers" has a name that many programs share': { config: naming('manager'), writer: 'manager' },
    'when "managers" names one writer of two': {
      config: naming('scanner', '*'),
      others: [holding('scanner', [keyPath(KEY)])],
    },
    'instead of tagging': { config: { unlisted: { action: 'tag' } } },
  }),
)('"unlisted" only reports what may be an operator\'s key %s', ([, object]) => {
  expect(actionOn(object)).toBe('report');
});

test.for(
  Object.entries({
    'a rule matches it': { config: { rules: [{ keys: ['ledger.example.com/*'] }] } },
    '"managers" names its writer': { config: naming('ledger') },
    'the operator made the Pod itself': {
      maker: 'db-operator',
      ownerReferences: ownedBy('db.test/v1', 'Db'),
    },
    'the listed operator is another manager of the object': {
      ...SPILO,
      others: [holding('postgres-operator', [['metadata', 'labels', 'a']])],
    },
  }),
)('a key is still removed if %s', ([, object]) => {
  expect(actionOn(object)).toBe('remove');
});

test.for(['dragonfly', 'hyperspike-valkey'])(
  'a strict allowlist removes nothing that the real %s operator wrote',
  async (operator, { skip }) => {
    const file = join(PROJECT, `../shared/operators/${operator}-own-keys/objects.yaml`);
    skip(!existsSync(file), '../shared/operators is not there');
    const { stdout } = await runCli(['scan', '--all', '-o', 'json', '-c', '-', '-f', file], {
      input: JSON.stringify(STRICT),
    });
    const { findings } = JSON.parse(stdout);
    expect(findings.filter(({ kind }) => kind === 'Pod')).not.toEqual([]);
    expect(findings.filter(({ action }) => action === 'remove')).toEqual([]);
  },
);
