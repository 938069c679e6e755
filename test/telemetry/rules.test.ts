import { writeFileSync } from 'node:fs';
import { pascalCase } from 'es-toolkit';
import { expect, test } from 'vitest';
import { CONDITIONS, SEVERITY_OF } from '../../src/guard/outcomes/outcome.ts';
import { runProgram, scratchFolder, systemProgram } from '../support/index.ts';
import { manual, RULES } from './monitoring.ts';

const promtool = systemProgram('promtool');

const series = (name, labels, values, pod = 'a') => ({
  series: `${name === 'up' ? '' : 'annotation_guard_'}${name}{job="annotation-guard",namespace="shop",pod="${pod}",${labels}}`,
  values,
});
const deliveries = (result, values) =>
  series('alert_deliveries_total', `receiver="slack",result="${result}"`, values);

/** A condition that holds from minute 1 to minute `minutes + 5`, on a leader beside a standby. */
function lasting(type, minutes) {
  const input = [
    series('conditions', `type="${type}"`, `0 2x${minutes + 4} 0x9`),
    series('conditions', `type="${type}"`, `0x${minutes + 15}`, 'b'),
  ];
  return [pascalCase(type), input, { [minutes]: false, [minutes + 1]: true, [minutes + 6]: false }];
}

// An alert, series with one sample a minute, and whether it fires at each of some minutes.
const CASES = [
  ['Down', [series('up', '', '1x9 0x20 1x9')], { 14: false, 16: true, 32: false }],
  ['Down', [series('up', '', '1x9 stale')], { 14: false, 16: true, 300: true, 380: false }],
  ['Down', [series('up', '', '0x30'), series('up', '', '1x30', 'b')], { 20: false }],
  [
    'NoLeader',
    [series('leader', '', '1x9 0x20'), series('leader', '', '0x19 1x10', 'b')],
    { 14: false, 16: true, 21: false },
  ],
  ['Backlog', [series('queue_depth', '', '5000x2 0x5 500x30')], { 2: false, 20: false, 26: true }],
  [
    'DeliveryFailing',
    [deliveries('retry', '0+6x60'), deliveries('delivered', '0x29 1x30')],
    { 9: false, 15: true, 31: false },
  ],
  [
    'DeliveryFailing',
    [deliveries('retry', '0 1x60'), deliveries('delivered', '0 1x60')],
    { 11: false, 30: false },
  ],
  [
    'AlertsDropped',
    [series('alerts_dropped_total', 'receiver="slack"', '0x4 7x40')],
    { 4: false, 6: true, 25: false },
  ],
  ['AlertsDropped', [series('alerts_dropped_total', 'receiver="slack"', '7x40')], { 1: true, 20: false }],
  [
    'AdmissionErrors',
    [series('admissions_total', 'result="error"', '0x4 1x40')],
    { 4: false, 6: true, 20: false },
  ],
  ['AdmissionErrors', [series('admissions_total', 'result="invalid"', '0+5x20')], { 10: false }],
  [
    'CertificateExpiring',
    [series('certificate_expiry_timestamp_seconds', '', `${7 * 86_400 + 600}x39 9e6x9`)],
    { 20: false, 30: true, 41: false },
  ],
  ...Object.entries({
    blind: 5,
    suspended: 0,
    unguarded: 5,
    'webhook-bypassed': 5,
    fight: 5,
    polluted: 15,
    conflict: 5,
    lost: 5,
    'tag-pending': 60,
    'tag-failed': 15,
    'patch-failed': 10,
    'unlisted-stopped': 0,
    'config-refused': 5,
    'state-unsaved': 10,
    'over-limit': 10,
    paused: 1440,
  }).map((pair) => lasting(...pair)),
];

test.skipIf(!promtool).for(RULES)(
  'promtool test rules: $alert fires when it should, and only then',
  async (rule) => {
    const { alert: alertname, labels, annotations } = rule;
    const tests = CASES.filter(([name]) => alertname === `AnnotationGuard${name}`).map(
      ([, input, expectations]) => {
        const subject = {
          namespace: 'shop',
          ...(input[0].series.includes('receiver') && { receiver: 'slack' }),
        };
        const filledIn = JSON.stringify(annotations).replace(
          /{{ (?:or \$labels\.home )?\$labels\.(\w+) }}/g,
          (_, label) => subject[label],
        );
        const firing = { exp_labels: { ...labels, ...subject }, exp_annotations: JSON.parse(filledIn) };
        return {
          interval: '1m',
          input_series: input,
          alert_rule_test: Object.entries(expectations).map(([minute, fires]) => ({
            alertname,
            eval_time: `${minute}m`,
            exp_alerts: fires ? [firing] : [],
          })),
        };
      },
    );
    expect(tests).not.toEqual([]);
    await expectPassing(rule, tests);
  },
);

async function expectPassing(rule, tests) {
  const cwd = scratchFolder();
  writeFileSync(`${cwd}/rules.yaml`, JSON.stringify({ groups: [{ name: 'one', rules: [rule] }] }));
  writeFileSync(`${cwd}/tests.yaml`, JSON.stringify({ rule_files: ['rules.yaml'], tests }));
  const { code, stdout, stderr } = await runProgram(promtool, ['test', 'rules', 'tests.yaml'], { cwd });
  expect(code, stdout + stderr).toBe(0);
}

test.skipIf(!promtool)('"Nothing guards" names the namespaces that a dead shared guard had last', () => {
  const rule = RULES.find(({ alert }) => alert === 'AnnotationGuardDown');
  const guarded = (namespace, home, values) => ({
    series: `annotation_guard_guarded_timestamp_seconds{namespace="${namespace}",home="${home}"}`,
    values,
  });
  const input_series = [
    { series: 'up{job="annotation-guard",namespace="platform"}', values: '1x9 0x20' },
    { series: 'up{job="annotation-guard",namespace="other"}', values: '1x30' },
    ...['billing', 'shop', 'moved'].map((name) => guarded(name, 'platform', '0+60x9 stale')),
    guarded('released', 'platform', '0+60x4 stale'),
    guarded('moved', 'other', '_x11 660+60x19'),
  ];
  const exp_alerts = ['billing', 'shop'].map((namespace) => ({
    exp_labels: { severity: 'critical', namespace, home: 'platform' },
    exp_annotations: {
      ...rule.annotations,
      description: rule.annotations.description.replace(/{{.*?}}/, namespace).replace(/{{.*?}}/, 'platform'),
    },
  }));
  const alert_rule_test = [
    { alertname: rule.alert, eval_time: '14m', exp_alerts: [] },
    { alertname: rule.alert, eval_time: '16m', exp_alerts },
  ];
  return expectPassing(rule, [{ interval: '1m', input_series, alert_rule_test }]);
});

test('each condition above info has a rule of the same name and severity', () => {
  for (const [type, severity] of Object.entries(CONDITIONS).filter(([, level]) => level !== 'info')) {
    const rule = RULES.find(({ alert }) => alert === `AnnotationGuard${pascalCase(type)}`);
    expect(rule, type).toMatchObject({ labels: { severity } });
  }
});

test('each rule and each type of alert has a runbook entry, and no entry is left over', () => {
  const entries = [...manual('runbooks').matchAll(/^### (\w+)$/gm)].map(([, name]) => name);
  const sent = Object.keys(SEVERITY_OF).map((type) => `AnnotationGuard${pascalCase(type)}`);
  expect(new Set(entries)).toEqual(new Set([...sent, ...RULES.map(({ alert }) => alert)]));
  for (const { alert, annotations } of RULES)
    expect(annotations.runbook).toBe(`docs/runbooks.md#${alert.toLowerCase()}`);
});
