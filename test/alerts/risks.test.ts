import { install } from '../operations/installs.ts';
import { pollute } from '../support/pollution.ts';
import { test } from '../support/fixtures.ts';
import { statefulSet } from '../support/index.ts';
import * as tags from '../tags/setup.ts';
import { listen } from './listener.ts';

const NOTE = 'tool.example.org/note';

test.concurrent(
  'a key that no rule names is a warning where the owner will recreate over it',
  async ({ ns, expect, onTestFinished }) => {
    const receiver = await listen({ onTestFinished });
    const { home } = await tags.zalandoCluster(ns);
    onTestFinished(() => home.close());
    await ns.create(statefulSet('calm'), 'helm');
    const guard = await ns.startGuard({
      config: { alerts: [{ ...receiver.webhook, minSeverity: 'warning' }] },
    });

    await ns.annotate('StatefulSet', 'calm', { [NOTE]: 'x' }, 'tool');
    await guard.waitForLog({ event: 'foreign', object: 'StatefulSet.apps/calm' });
    await ns.annotate('StatefulSet', 'db', { [NOTE]: 'x' }, 'tool');
    const alert = await receiver.waitFor('foreign', 'firing');
    expect(alert).toMatchObject({ object: { name: 'db' }, severity: 'warning', effect: 'recreate' });
    expect(alert.next).toContain('ignored_annotations');

    const command = alert.next.split('Details: annotation-guard ')[1].split(' ');
    const { stdout } = await ns.cli([...command, '-o', 'json']);
    const [risk] = JSON.parse(stdout).risks;
    expect(risk).toMatchObject({ key: NOTE, effect: 'recreate' });
    expect(alert.summary).toContain(risk.reason);
  },
);

test.concurrent(
  "in a pod, an alert's command explains by the installed configuration",
  async ({ ns, expect }) => {
    const config = { rules: [{ name: 'notes', keys: [NOTE], action: 'report' }] };
    await install(ns, { config });
    const guard = await ns.startGuard({ config, env: { KUBERNETES_SERVICE_HOST: '127.0.0.1' } });
    await pollute(ns, 'db', { [NOTE]: 'x' });
    const { next } = await guard.waitForLog({ event: 'polluted' });
    const command = next.split('Details: annotation-guard ')[1].split(' ');
    expect(command).toContain('--installed');
    const { stdout } = await ns.cli([...command, '-o', 'json']);
    expect(JSON.parse(stdout).findings).toMatchObject([{ verdict: 'polluted', rule: 'notes' }]);
  },
);
