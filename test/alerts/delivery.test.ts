import { readFileSync } from 'node:fs';
import { test } from '../support/fixtures.ts';
import { freePort, inParallel, KAPPNAV, PROJECT, statefulSet, waitFor } from '../support/index.ts';
import { pollute, polluteUntilRemoved, STATUS } from '../support/pollution.ts';
import { metric } from '../telemetry/scrape.ts';
import { hang, listen, status } from './listener.ts';

const MANUAL = readFileSync(`${PROJECT}/docs/how-to/alerts.md`, 'utf8');
const example = (language) => new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 's').exec(MANUAL)[1];

test.concurrent(
  "a removal reaches a webhook in the manual's shape, and passes the manual's check of its signature",
  async ({ ns, expect, onTestFinished }) => {
    const receiver = await listen({ onTestFinished });
    const alerts = [{ ...receiver.webhook, secretEnv: 'KEY', labels: { cluster: 'prod' } }];
    await ns.startGuard({ config: { alerts }, env: { KEY: 'sésame\n' } });
    await ns.create(statefulSet('db'), 'operator');
    await ns.annotate('StatefulSet', 'db', { [STATUS]: 'Normal' }, 'controller');
    await receiver.waitFor('removed');

    const [{ headers, body, json }] = receiver.requests;
    const documented = JSON.parse(example('json').replaceAll('shop', ns.name));
    const varying = { id: expect.stringMatching(/^[0-9a-f]{16}$/), startsAt: expect.any(String) };
    expect(json).toEqual({
      ...documented,
      delivery: expect.stringMatching(/^[0-9a-f-]{36}$/),
      alerts: [{ ...documented.alerts[0], ...varying }],
    });

    const { isAuthentic } = await import(`data:text/javascript,${encodeURIComponent(example('js'))}`);
    const timestamp = 'x-annotation-guard-timestamp';
    expect(isAuthentic(headers, Buffer.from(body), 'sésame')).toBe(true);
    expect(isAuthentic(headers, Buffer.from(body), 'sesame')).toBe(false);
    expect(isAuthentic(headers, Buffer.from(body.replace('db', 'dc')), 'sésame')).toBe(false);
    expect(isAuthentic({ ...headers, [timestamp]: `${+headers[timestamp] + 1}` }, body, 'sésame')).toBe(
      false,
    );
    expect(isAuthentic({}, body, 'sésame')).toBe(false);
  },
);

test.concurrent(
  'prevented, tagged, restored and deletion-attempted reach a receiver, without values',
  async ({ ns, expect, onTestFinished }) => {
    const receiver = await listen({ onTestFinished });
    const [kept, marked, value] = ['dr.example.com/site', 'tool.example.org/note', 'confidential'];
    const config = {
      rules: [{ keys: [STATUS] }, { keys: [marked], action: 'tag' }],
      preserve: [{ keys: [kept], action: 'restore' }],
      tag: { marker: {} },
      alerts: [receiver.webhook],
    };
    await pollute(ns, 'db', { [kept]: value, [marked]: value });
    const guard = await ns.startGuardWithWebhook({ config });
    expect(await receiver.waitFor('tagged')).toMatchObject({ keys: [marked], writers: ['controller'] });
    await ns.annotate('StatefulSet', 'db', { [STATUS]: value, [kept]: null }, 'controller');
    expect(await receiver.waitFor('prevented')).toMatchObject({ keys: [STATUS], user: expect.any(String) });
    expect(await receiver.waitFor('deletion-attempted')).toMatchObject({ keys: [kept] });

    await ns.plane.api('DELETE', guard.registration);
    await waitFor(async () => {
      const { metadata } = await ns.annotate('StatefulSet', 'db', { [kept]: null }, 'controller');
      return !(kept in metadata.annotations);
    });
    expect(await receiver.waitFor('restored')).toMatchObject({ keys: [kept] });
    expect(JSON.stringify(receiver.requests)).not.toContain(value);
  },
);

test.concurrent(
  'receivers that hang, are dead or refuse hold up no removal, no other receiver and no shutdown',
  async ({ ns, expect, onTestFinished }) => {
    const context = { onTestFinished };
    const echo = (response, { url, headers }) =>
      response.writeHead(400).end(`${url} ${headers.authorization}`);
    const [healthy, hanging, refusing] = await Promise.all(
      [undefined, hang, echo].map((each) => listen(context, each)),
    );
    const port = await freePort();
    const env = {
      HANGING: `${hanging.url}/hunter2`,
      DEAD: `http://127.0.0.1:${port}/hunter2`,
      SECRET: 'hunter2',
    };
    const alerts = [
      { type: 'slack', name: 'hanging', urlEnv: 'HANGING' },
      { type: 'webhook', name: 'dead', urlEnv: 'DEAD', secretEnv: 'SECRET' },
      { type: 'alertmanager', name: 'refusing', urls: [refusing.url], tokenEnv: 'SECRET' },
      healthy.webhook,
    ];
    const guard = await ns.startGuard({ config: { alerts }, env });
    await polluteUntilRemoved(ns, 'a');
    await waitFor(() => hanging.requests.length > 0);
    for (const name of ['b', 'c']) await polluteUntilRemoved(ns, name);
    await waitFor(() => healthy.alerts().length === 3);

    const revived = await listen(context, undefined, { port });
    await waitFor(() => revived.alerts().length === 3);
    await guard.waitForLog({ event: 'delivery-restored', receiver: 'dead' });
    await guard.waitForLog({ event: 'delivery-failed', receiver: 'hanging', msg: /no answer in 10 s/ });
    await waitFor(async () => (await metric(guard, 'alerts_dropped_total{receiver="refusing"}')) === 3);
    expect(await metric(guard, 'alert_deliveries_total{receiver="dead",result="retry"}')).toBeGreaterThan(0);

    const { body } = await guard.probe('/metrics');
    expect(await guard.stop()).toBe(0);
    await guard.waitForLog({ event: 'alerts-dropped', receiver: 'hanging' });
    expect([JSON.stringify(guard.log), guard.stderr, body].join()).not.toContain('hunter2');
  },
);

test.concurrent(
  'a 429 is not followed by a request until its Retry-After',
  async ({ ns, expect, onTestFinished }) => {
    const arrivals = [];
    const receiver = await listen({ onTestFinished }, (response) => {
      arrivals.push(performance.now());
      status(arrivals.length === 1 ? 429 : 200, '', { 'retry-after': '5' })(response);
    });
    await ns.startGuard({ config: { alerts: [receiver.webhook] } });
    await pollute(ns, 'db');
    await waitFor(() => arrivals.length === 2);
    expect(arrivals[1] - arrivals[0]).toBeGreaterThan(4900);
    expect(receiver.requests[1].body).toBe(receiver.requests[0].body);
  },
);

test.concurrent(
  'a reload swaps receivers, and one that names a missing secret is refused through the old ones',
  async ({ ns, expect, onTestFinished }) => {
    const [old, fresh] = await Promise.all([listen({ onTestFinished }), listen({ onTestFinished })]);
    await pollute(ns, 'db');
    const guard = await ns.startGuard({ config: { mode: 'audit', alerts: [old.webhook] } });
    await old.waitFor('polluted', 'firing');
    guard.writeConfig({ mode: 'audit', alerts: [{ type: 'slack', urlEnv: 'UNSET' }] });
    expect((await old.waitFor('config-refused', 'firing')).summary).toContain('UNSET');

    guard.writeConfig({ mode: 'audit', alerts: [fresh.webhook] });
    await old.waitFor('config-refused', 'resolved');
    await fresh.waitFor('polluted', 'firing');
    await ns.delete('StatefulSet', 'db');
    await fresh.waitFor('polluted', 'resolved');
    expect(old.alerts()).toHaveLength(3);
  },
);

test.concurrent('SIGTERM sends the alerts that wait', async ({ ns, expect, onTestFinished }) => {
  const receiver = await listen({ onTestFinished });
  const guard = await ns.startGuard({ config: { alerts: [receiver.webhook] } });
  await pollute(ns, 'db');
  await guard.waitForLog({ event: 'removed' });
  await guard.stop();
  expect(receiver.alerts()).toMatchObject([{ type: 'removed', keys: Object.keys(KAPPNAV).sort() }]);
});

test('a sweep of 1,000 objects makes a handful of Slack messages', async ({ ns, expect, onTestFinished }) => {
  const slack = await listen({ onTestFinished });
  await inParallel(Array(1000).keys(), 8, (index) =>
    ns.create({ kind: 'ConfigMap', metadata: { name: `c-${index}`, annotations: { [STATUS]: 'x' } } }),
  );
  const config = {
    kinds: ['ConfigMap'],
    rules: [{ keys: [STATUS] }],
    alerts: [{ type: 'slack', urlEnv: 'SLACK' }],
  };
  const guard = await ns.startGuard({ config, env: { SLACK: slack.url } });
  await waitFor(() => guard.logged({ event: 'removed' }).length === 1000, 120_000);
  await guard.stop();

  const counts = slack.requests.map(({ json }) => Number(/(\d+) removed/.exec(json.text)[1]));
  expect(counts.reduce((sum, each) => sum + each)).toBe(1000);
  // Eight is what the two minutes above allow. A quiet machine takes three.
  expect(counts.length).toBeLessThanOrEqual(8);
});
