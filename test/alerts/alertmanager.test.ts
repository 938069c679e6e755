import { writeFileSync } from 'node:fs';
import { describe } from 'vitest';
import { post } from '../../src/guard/reporting/alerts/post.ts';
import { CONDITIONS, NOTICES } from '../../src/guard/outcomes/outcome.ts';
import { test } from '../support/fixtures.ts';
import { runCli, scratchFolder, systemProgram, waitFor } from '../support/index.ts';
import { pollute, STATUS } from '../support/pollution.ts';
import { startServer } from '../telemetry/servers.ts';
import { listen } from './listener.ts';
import { alert, destinations } from './samples.ts';

const program = systemProgram('prometheus-alertmanager');

/** With clustering off, and a pager behind it. */
async function alertmanager(context, args = [], headers = {}) {
  const pager = await listen(context);
  const config = {
    route: { receiver: 'pager', group_by: ['alertname'], group_wait: '0s', group_interval: '1s' },
    receivers: [{ name: 'pager', webhook_configs: [{ url: pager.url, send_resolved: true }] }],
  };
  const flags = ['--cluster.listen-address=', '--storage.path=data', ...args];
  const { url, get } = await startServer(context, program, config, flags, headers);
  const paged = (alertname, status) =>
    waitFor(() =>
      pager.alerts().find((each) => each.labels.alertname === alertname && each.status === status),
    );
  return { url, paged, active: () => get('/api/v2/alerts') };
}

describe.skipIf(!program).concurrent('the real Alertmanager', () => {
  test('pages from both replicas when a condition fires and resolves', async ({
    ns,
    expect,
    onTestFinished,
  }) => {
    const replicas = await Promise.all([1, 2].map(() => alertmanager({ onTestFinished })));
    const alerts = [
      { type: 'alertmanager', urls: replicas.map(({ url }) => url), labels: { cluster: 'prod' } },
    ];
    const guard = await ns.startGuard({ config: { mode: 'audit', alerts } });
    await pollute(ns, 'db', { [STATUS]: 'confidential' });

    for (const { paged, active } of replicas) {
      const { labels, annotations } = await paged('AnnotationGuardPolluted', 'firing');
      expect(labels).toEqual({
        id: expect.stringMatching(/^[0-9a-f]{16}$/),
        alertname: 'AnnotationGuardPolluted',
        type: 'polluted',
        severity: 'warning',
        namespace: ns.name,
        kind: 'StatefulSet',
        name: 'db',
        cluster: 'prod',
      });
      expect(annotations).toMatchObject({ keys: STATUS, writers: 'controller', owner: 'operator' });
      expect(JSON.stringify(await active())).not.toContain('confidential');
    }

    await ns.grant();
    guard.writeConfig({ mode: 'enforce', alerts });
    for (const { paged, active } of replicas) {
      await paged('AnnotationGuardPolluted', 'resolved');
      await paged('AnnotationGuardRemoved', 'firing');
      expect(await active()).toMatchObject([{ labels: { type: 'removed' } }]);
    }
  });

  test('takes every type, and a resend extends an alert in place', async ({ expect, onTestFinished }) => {
    const { url, active } = await alertmanager({ onTestFinished });
    const [{ endpoint }] = destinations([{ type: 'alertmanager', urls: [url] }]);
    const types = Object.keys({ ...NOTICES, ...CONDITIONS });
    const send = async (alerts) => {
      expect(await post(endpoint, { id: 'id', alerts, dropped: 0 })).toMatchObject({ result: 'delivered' });
      return active();
    };
    const awkward = {
      summary: 'a "quote", a {{ brace }},\na NUL \0 and half a pair \ud83d',
      object: undefined,
    };
    const alerts = types.flatMap((type) => [
      alert(type),
      alert(type, 'one', awkward),
      alert(type, 'two', awkward),
    ]);
    const first = await send(alerts);
    expect(first).toHaveLength(alerts.length);

    const second = await send(alerts.map((each) => ({ ...each, summary: 'New words.' })));
    expect(second.map(({ fingerprint }) => fingerprint)).toEqual(first.map(({ fingerprint }) => fingerprint));
    expect(second[0]).toMatchObject({ startsAt: first[0].startsAt, annotations: { summary: 'New words.' } });
    expect(Date.parse(second[0].endsAt)).toBeGreaterThan(Date.parse(first[0].endsAt));
  });

  test("takes test-alert's sample behind its own basic authentication", async ({
    expect,
    onTestFinished,
  }) => {
    const web = `${scratchFolder()}/web.yaml`;
    // The bcrypt hash of "open:sesame".
    const guard = '$2b$04$annotationguardtestsaeBumt4yaS28Pv.83iFnQ1rnDBkpcNdRa';
    writeFileSync(web, JSON.stringify({ basic_auth_users: { guard } }));
    const authorization = `Basic ${btoa('guard:open:sesame')}`;
    const { url, paged } = await alertmanager({ onTestFinished }, [`--web.config.file=${web}`], {
      authorization,
    });
    const input = JSON.stringify({ alerts: [{ type: 'alertmanager', urls: [url], basicAuthEnv: 'LOGIN' }] });
    const as = (LOGIN) => runCli(['test-alert', '-n', 'shop', '-c', '-'], { input, env: { LOGIN } });

    expect(await as('guard:wrong')).toMatchObject({ code: 1, stdout: expect.stringContaining('HTTP 401') });
    expect((await as('guard:open:sesame')).code).toBe(0);
    expect((await paged('AnnotationGuardTest', 'firing')).labels.namespace).toBe('shop');
  });
});
