import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { readDetailedSubject } from '../../src/diagnosis/detail.ts';
import { worstFirst } from '../../src/diagnosis/assessment.ts';
import { CHECKS } from '../../src/diagnosis/checks/index.ts';
import { conflictAdvice } from '../../src/diagnosis/fixes/conflicts.ts';
import { describeFixes } from '../../src/guard/outcomes/reports.ts';
import { fieldId } from '../../src/objects/diff.ts';
import { riskAsJson } from '../../src/views/json.ts';
import { risksOf } from './setup.ts';
import { objectWith, STATEFUL_SET } from '../policy/subjects.ts';

const NEEDED = [
  'eks.amazonaws.com/role-arn',
  'metallb.io/loadBalancerIPs',
  'downscaler/original-replicas',
  'service.beta.kubernetes.io/x',
];
const UNKNOWN = ['example.com/a', 'constructor'];
const KEYS = [
  ...NEEDED,
  ...UNKNOWN,
  'field.cattle.io/publicEndpoints',
  'kubectl.kubernetes.io/restartedAt',
  'gatekeeper.sh/mutation-id',
];
const SECRET = 'confidential';

/** The marks of each listed owner, and of one that is not listed. */
const marks = fc
  .constantFrom(...BUILT_IN_TOOLS.entries.filter(({ owns }) => owns), {
    owns: { references: ['example.org'] },
  })
  .map(({ owns: marks }) => ({
    ownerReferences: marks.references
      ?.slice(0, 1)
      .map((group) => ({ apiVersion: `${group}/v1`, kind: 'Kafka', name: 'main' })),
    labels: Object.fromEntries((marks.labels ?? []).map((label) => [...label.split('='), 'x'])),
  }));
const type = fc.constantFrom(
  STATEFUL_SET,
  kindOf('apps', 'Deployment'),
  kindOf('', 'Service'),
  kindOf('', 'ServiceAccount'),
);

function objects(writer) {
  const keys = fc.dictionary(fc.constantFrom(...KEYS), writer);
  return fc.tuple(marks, keys, keys).map(([metadata, own, template]) => {
    const object = objectWith({ name: 'main-kafka', namespace: 'shop', keys: own, template, ...metadata });
    return JSON.parse(JSON.stringify(object).replaceAll('"value"', `"${SECRET}"`));
  });
}

const polluted = objects(fc.constantFrom('tool', 'kubectl-edit', []));
const risksIn = (kind, object) => risksOf(readDetailedSubject(kind, object, BUILT_IN_TOOLS));

test('risks come worst first, one for a key, each with a remedy and without a value', () => {
  let seen = 0;
  fc.assert(
    fc.property(type, polluted, (kind, object) => {
      const risks = risksIn(kind, object);
      expect(risks).toEqual(risks.toSorted(worstFirst));
      expect(new Set(risks.map(({ key }) => fieldId(key))).size).toBe(risks.length);
      for (const { fixes } of risks) {
        const order = fixes().map(({ side }) => ['writer', 'owner', 'guard'].indexOf(side));
        expect(order).not.toEqual([]);
        expect(order).toEqual(order.toSorted());
      }
      expect(JSON.stringify(risks.map(riskAsJson))).not.toMatch(new RegExp(`${SECRET}|VALUE|undefined`));
      seen += risks.length;
    }),
    { seed: 11, numRuns: 400 },
  );
  expect(seen).toBeGreaterThan(500);
});

test('no remedy removes a key that is needed, nor one that nobody knows while its owner can be told', () => {
  fc.assert(
    fc.property(type, polluted, (kind, object) => {
      for (const risk of risksIn(kind, object).filter(({ key }) =>
        [...NEEDED, ...UNKNOWN].includes(key.key),
      )) {
        const { remedy } = riskAsJson(risk);
        const isTold = risk.fixes().some(({ side, does }) => side === 'owner' && does !== 'declines');
        if (isTold || NEEDED.includes(risk.key.key)) expect(remedy).not.toContain('action: remove');
        expect(remedy).not.toContain(`"${risk.key.key}":null`);
      }
    }),
    { seed: 12, numRuns: 400 },
  );
});

test('what the owner itself wrote is never a risk', () => {
  fc.assert(
    fc.property(type, objects(fc.constant('operator')), (kind, object) => {
      expect(risksIn(kind, object).filter(({ key }) => !key.label)).toEqual([]);
    }),
    { seed: 13, numRuns: 300 },
  );
});

test("the controller's metadata is enough for a risk and a remedy on one line", () => {
  const { metadata } = objectWith({
    namespace: 'shop',
    labels: { application: 'spilo' },
    keys: { 'kappnav.status.value': 'controller' },
  });
  const subject = readSubject(STATEFUL_SET, { metadata }, BUILT_IN_TOOLS);
  const [assessment] = risksOf(subject, { keys: subject.annotations });
  expect(assessment).toMatchObject({
    checks: ['owner-reaction'],
    tool: 'kAppNav',
    risk: { effect: 'recreate', owner: "Zalando's Postgres operator" },
  });
  expect(describeFixes(subject, assessment.fixes())).toMatch(
    /^Upgrade kAppNav.* ignored_annotations.*: annotation-guard fix -n shop StatefulSet\/db --key kappnav.status.value$/,
  );
});

test("another field's remedy has its writer's opt-out, where the path and the manager give that away", () => {
  const subject = readSubject(STATEFUL_SET, objectWith(), BUILT_IN_TOOLS);
  const path = 'spec.template.spec.containers[main].env[STAKATER_DB_SECRET]';
  const fixesOf = (key, writers) =>
    conflictAdvice(
      { subject, targets: {} },
      { key: { key, path: [key], writers }, pattern: 'strip', effect: 'fight' },
    );
  expect(fixesOf(path, ['Reloader'])[0].text).toContain('reloader.stakater.com/ignore');
  expect(fixesOf('spec.replicas', ['scaler'])[0].text).toContain('"scaler"');
});

test('no two checks share a code', () => {
  const codes = CHECKS.map(({ code }) => code);
  expect(codes).toEqual([...new Set(codes)]);
});
