import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { listen } from '../test/alerts/listener.ts';
import { missingFrom, stepsOf } from '../test/manual/transcripts.ts';
import { postgresStatefulSet } from '../test/models/owners.ts';
import { eventually, KAPPNAV } from '../test/support/index.ts';
import { annotate, createNamespaces, createStatefulSet, IMAGE, rolledOut, startReceiver } from './cluster.ts';
import { test } from './fixtures.ts';

test("the tutorial's commands print what it shows, and end in an alert", async ({ sh }) => {
  await createNamespaces('shop');
  const { labels } = postgresStatefulSet('db').metadata;
  await createStatefulSet('shop', 'db', { labels, manager: 'postgres-operator' });
  await annotate('shop', 'db', KAPPNAV);
  // The reader's machine need not reach a pod's address, nor a pod the reader's machine.
  const [local, slack] = [await listen({ onTestFinished }), await startReceiver('shop')];
  const slackGets = (type) => eventually(async () => expect(await slack.received()).toMatch(type), 120_000);

  for (const { command, shown } of stepsOf('docs/tutorial.md')) {
    const installs = command.startsWith('helm install');
    const url = command.includes(' test-alert ') ? local.url : slack.url;
    const run = async () => {
      const line = `export SLACK_URL=${url}; ${command} ${installs ? IMAGE.flags : ''}`;
      const output = await sh(line, [command.includes(' scan ') ? 1 : 0]);
      expect(missingFrom(output, shown), `${command}\n${output}`).toEqual([]);
    };
    await (/ (history|status) /.test(command) ? eventually(run) : run());
    if (installs) await rolledOut('shop').then(() => slackGets(/polluted/i));
  }

  // A model of kAppNav, which writes its keys again after 2 s.
  for (let round = 0; round < 4; round++) await annotate('shop', 'db', KAPPNAV).then(() => sleep(2000));
  await slackGets(/fight/i);
});
