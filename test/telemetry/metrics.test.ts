import { writeFileSync } from 'node:fs';
import { listen } from '../alerts/listener.ts';
import { test } from '../support/fixtures.ts';
import { eventually, runProgram, statefulSet, systemProgram, waitFor } from '../support/index.ts';
import { pollute, STATUS } from '../support/pollution.ts';
import { DASHBOARD, manual, RULE_FILE, RULES } from './monitoring.ts';
import { metric } from './scrape.ts';
import { startServer } from './servers.ts';

const promtool = systemProgram('promtool');
const prometheus = systemProgram('prometheus');

let objects = 0;

/** A key that arrives with its object passes the webhook, so the controller removes it. */
async function oneRemoval(ns, guard) {
  const name = `private-name-${++objects}`;
  await ns.create(statefulSet(name, { annotations: { [STATUS]: 'confidential' } }), 'private-writer');
  await guard.waitForLog({ event: 'removed', object: `StatefulSet.apps/${name}` });
  return name;
}

/** A guard with everything switched on, which has removed, prevented, delivered and reloaded. */
async function busyGuard(ns, onTestFinished) {
  const receiver = await listen({ onTestFinished });
  const config = { rules: [{ keys: [STATUS] }], alerts: [receiver.webhook] };
  const guard = await ns.startGuardWithWebhook({ config, args: ['--leader-elect'] });
  await pollute(ns, await oneRemoval(ns, guard), { [STATUS]: 'confidential' });
  await receiver.waitFor('prevented');
  guard.writeConfig({ ...config, breaker: { removals: 5 } });
  await guard.waitForLog({ event: 'config-reloaded' });
  return guard;
}

test.concurrent(
  'the metrics count what happened, name nothing, and are all in the manual',
  async ({ ns, expect, onTestFinished }) => {
    const guard = await busyGuard(ns, onTestFinished);
    const expected = {
      'outcomes_total{type="removed"}': 1,
      'outcomes_total{type="prevented"}': 1,
      'outcomes_total{type="tagged"}': 0,
      'keys_total{type="removed"}': 1,
      'patches_total{result="dry-run"}': 1,
      'patches_total{result="applied"}': 1,
      'admissions_total{result="changed"}': 1,
      'config_reloads_total{result="accepted"}': 1,
      'watch_up{source="StatefulSet"}': 1,
      'alerts_dropped_total{receiver="webhook"}': 0,
      removal_duration_seconds_count: 1,
      fights_total: 0,
      objects: 1,
      leader: 1,
    };
    for (const [series, value] of Object.entries(expected))
      expect(await metric(guard, series), series).toBe(value);
    const daysLeft =
      ((await metric(guard, 'certificate_expiry_timestamp_seconds')) - Date.now() / 1000) / 86_400;
    expect(daysLeft).toBeCloseTo(30, 1);

    const { body } = await guard.probe('/metrics');
    expect(body).not.toMatch(/private|confidential|kappnav|127\.0\.0\.1/);
    const served = [...body.matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name);
    const section = manual('reference/metrics');
    const documented = [...section.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => `annotation_guard_${name}`);
    expect(served.sort()).toEqual(documented.sort());
    expect((await guard.probe('/elsewhere')).status).toBe(404);
  },
);

test
  .skipIf(!promtool || !prometheus)
  .concurrent(
    'promtool accepts the metrics, and every query of the dashboard and the rules finds data in a real scrape',
    async ({ ns, expect, onTestFinished }) => {
      const guard = await busyGuard(ns, onTestFinished);
      const input = (await guard.probe('/metrics')).body;
      expect(await runProgram(promtool, ['check', 'metrics'], { input })).toEqual({
        code: 0,
        stdout: '',
        stderr: '',
      });

      writeFileSync(`${ns.dir}/rules.yaml`, JSON.stringify(RULE_FILE));
      const target = {
        targets: [`127.0.0.1:${guard.probesPort}`],
        labels: { namespace: ns.name, pod: 'guard-0' },
      };
      const config = {
        global: { scrape_interval: '1s', evaluation_interval: '1s' },
        rule_files: [`${ns.dir}/rules.yaml`],
        scrape_configs: [{ job_name: 'annotation-guard', static_configs: [target] }],
      };
      const { get } = await startServer({ onTestFinished }, prometheus, config, ['--storage.tsdb.path=data']);
      const hasData = async (query) => {
        const { data, error } = await get(`/api/v1/query?${new URLSearchParams({ query })}`);
        const numbers = data?.result.filter(({ value }) => Number.isFinite(Number(value[1])));
        expect(numbers?.length, `${query} ${error ?? ''}`).toBeGreaterThan(0);
      };
      await waitFor(() => hasData('annotation_guard_leader').then(() => true));
      await oneRemoval(ns, guard);

      const panels = DASHBOARD.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
      const variable = /label_values\((\w+),/.exec(DASHBOARD.templating.list[1].query)[1];
      const selectors = RULES.flatMap(({ expr }) => expr.match(/\b(annotation_guard_\w+|up)({.*?})?/g));
      for (const query of [...panels, variable, ...selectors]) {
        // This guard has one namespace, so its series name no home.
        const filledIn = query
          .replace('{home!=""}', '')
          .replaceAll('$namespace', ns.name)
          .replace(/\$__(rate_interval|range)/g, '5m');
        await waitFor(() => hasData(filledIn).then(() => true));
      }

      const raised = async () =>
        (await get('/api/v1/alerts')).data.alerts.map(({ labels }) => labels.alertname);
      guard.writeConfig('mode: unknown');
      await waitFor(async () => (await raised()).includes('AnnotationGuardConfigRefused'));
      await guard.kill();
      await eventually(async () => expect(await raised()).toEqual(['AnnotationGuardDown']));
    },
  );
