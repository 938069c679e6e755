import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { judge } from '../../src/policy/judge.ts';
import { kindOf } from '../../src/objects/kinds.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { NOW, objectWith, policyOf } from './subjects.ts';

const SPILO = { application: 'spilo' };

test.for([
  ['Endpoints', 'leader', 'Patroni', {}, 'protected'],
  ['ConfigMap', 'config', 'OpenAPI-Generator', SPILO, 'protected'],
  ['Pod', 'status', 'ancient-changes', SPILO, 'protected'],
  ['ConfigMap', 'kappnav.status.value', 'controller', SPILO, 'polluted'],
  ['ConfigMap', 'leader', 'scanner', {}, 'polluted'],
  ['Service', 'leader', 'scanner', SPILO, 'polluted'],
])('on a %s, %s from %s with the labels %j is %s', ([kind, key, writer, labels, verdict]) => {
  const subject = toSubject(
    kindOf('', kind),
    objectWith({ keys: { [key]: writer }, labels }),
    BUILT_IN_TOOLS,
  );
  const policy = policyOf({ rules: [{ keys: [key] }] });
  expect(judge(subject, { policy, applications: [], now: NOW })[0].decision.verdict).toBe(verdict);
});
