import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readPage } from '../manual/pages.ts';
import { eventDrivenOwner } from '../models/owners.ts';
import { pasteTwice } from '../risks/setup.ts';
import { test } from '../support/fixtures.ts';
import { looseCrd, runCli, statefulSet, waitFor } from '../support/index.ts';
import { ownedBy } from './subjects.ts';

// The manual's own examples.
const [TOOLS, WITH_FIXES] = [...readPage('docs/reference/tools.md').matchAll(/```yaml\n([^]*?)```/g)].map(
  ([, text]) => text,
);
const RULES = "rules: [{ name: cost, keys: ['cost.acme.io/*'] }, { keys: [example.com/sentinel] }]\n";
const KEY = 'cost.acme.io/team';
const ledger = (name) => statefulSet(name, ownedBy('db.acme.io/v1', 'Ledger'));

function saved(ns, text) {
  writeFileSync(join(ns.dir, 'guard.yaml'), text);
  return join(ns.dir, 'guard.yaml');
}

async function scan(ns, config) {
  return JSON.parse((await ns.cli(['scan', '-o', 'json', '-c', saved(ns, config)])).stdout);
}

test.concurrent(
  'a running guard learns an in-house writer from a reload, and forgets it again',
  async ({ ns, onTestFinished }) => {
    const has = async (name, key = KEY) => key in (await ns.annotations('StatefulSet', name));
    // Written as a new object's key, so that the webhook leaves it to the controller.
    const swept = async (name) => {
      await ns.create(statefulSet(name, { annotations: { 'example.com/sentinel': '' } }), 'ledger');
      await waitFor(async () => !(await has(name, 'example.com/sentinel')));
    };
    const reload = async (guard, config) => {
      const before = guard.logged({ event: 'config-reloaded' }).length;
      guard.writeConfig(config);
      await waitFor(() => guard.logged({ event: 'config-reloaded' }).length > before);
    };
    for (const name of ['db', 'by-hand', 'model']) await ns.create(ledger(name), 'ledger');
    await ns.annotate('StatefulSet', 'by-hand', { [KEY]: 'shop' }, 'kubectl-annotate');
    const guard = await ns.startGuardWithWebhook({ config: RULES });
    await ns.annotate('StatefulSet', 'db', { [KEY]: 'shop' }, 'stamper');
    await swept('first');
    expect(await has('db')).toBe(true);

    // The stored object has not changed since the guard read it.
    await reload(guard, RULES + TOOLS);
    await waitFor(async () => !(await has('db')));

    const model = await eventDrivenOwner(ns, ledger('model'), 'ledger');
    onTestFinished(model.stop);
    const { metadata } = await ns.get('StatefulSet', 'model');
    expect((await ns.annotate('StatefulSet', 'model', { [KEY]: 'shop' }, 'stamper')).metadata).toEqual(
      metadata,
    );
    await swept('second');
    expect(await has('by-hand')).toBe(true);

    await reload(guard, RULES);
    await swept('third');
    await ns.annotate('StatefulSet', 'db', { [KEY]: 'shop' }, 'stamper');
    await swept('fourth');
    expect(await has('db')).toBe(true);
    expect((await ns.get('StatefulSet', 'model')).metadata.uid).toBe(metadata.uid);
  },
);

test.concurrent(
  'one reload that widens a rule and marks a key as needed never removes that key',
  async ({ ns }) => {
    await ns.create(statefulSet('db'), 'ledger');
    await ns.annotate(
      'StatefulSet',
      'db',
      { 'example.com/needed': '1', 'example.com/noise': '1' },
      'stamper',
    );
    const guard = await ns.startGuard({ config: 'rules: []' });
    guard.writeConfig({
      rules: [{ keys: ['example.com/*'] }],
      tools: [{ name: 'stamper', writes: [{ keys: ['example.com/needed'], needed: true }] }],
    });
    await waitFor(async () => !('example.com/noise' in (await ns.annotations('StatefulSet', 'db'))));
    expect(await ns.annotations('StatefulSet', 'db')).toEqual({ 'example.com/needed': '1' });
  },
);

test.concurrent(
  'scan prints the entry for a blocked rule, and with entries it predicts the recreation',
  async ({ ns, onTestFinished }) => {
    const { metadata } = await ns.create(ledger('db'), 'ledger');
    await ns.annotate('StatefulSet', 'db', { [KEY]: 'shop' }, 'stamper');

    const untaught = await scan(ns, RULES);
    expect(untaught.risks).toEqual([]);
    expect(untaught.findings).toMatchObject([{ key: KEY, verdict: 'protected', line: 1 }]);
    expect((await ns.cli(['scan', '-c', saved(ns, RULES)])).stdout).toContain(
      `writes: [{ keys: ["${KEY}"] }]`,
    );

    const { risks, findings } = await scan(ns, RULES + TOOLS);
    expect(risks).toMatchObject([
      { key: KEY, effect: 'recreate', basis: 'known', owner: 'ledger-operator', tool: 'cost-stamper' },
    ]);
    expect(risks[0].remedy).toContain('Label the namespace cost.acme.io/skip=true.');
    expect(findings).toMatchObject([
      { key: KEY, verdict: 'polluted', action: 'remove', tool: 'cost-stamper' },
    ]);

    const draft = (await ns.cli(['init', '-c', saved(ns, TOOLS)])).stdout;
    expect((await scan(ns, draft)).findings).toMatchObject([
      { key: KEY, action: 'remove', tool: 'cost-stamper' },
    ]);

    // The model of the operator bears the risk out, and watch names both sides.
    const before = await ns.get('StatefulSet', 'db');
    const model = await eventDrivenOwner(ns, ledger('db'), 'ledger');
    onTestFinished(model.stop);
    await waitFor(
      async () => ((await ns.get('StatefulSet', 'db'))?.metadata.uid ?? metadata.uid) !== metadata.uid,
    );
    const events = [
      ['ADDED', before],
      ['DELETED', before],
      ['ADDED', await ns.get('StatefulSet', 'db')],
    ];
    const input = events.map(([type, object]) => JSON.stringify({ type, object })).join('\n');
    const watched = await runCli(['watch', '-f', '-', '-o', 'json', '-c', saved(ns, TOOLS)], { input });
    expect(JSON.parse(watched.stdout).risks).toMatchObject([
      { effect: 'recreate', owner: 'ledger-operator', tool: 'cost-stamper' },
    ]);
  },
);

test.concurrent("the command from an entry's fix ends the risk", async ({ ns }) => {
  await ns.plane.installCrd(looseCrd('db.acme.io', 'v1', 'Ledger'));
  const spec = { ignoredAnnotations: ['example.com/old'] };
  await ns.create({ apiVersion: 'db.acme.io/v1', kind: 'Ledger', metadata: { name: 'main' }, spec });
  await ns.create(ledger('db'), 'ledger');
  await ns.annotate('StatefulSet', 'db', { 'example.com/seen': '1' }, 'scanner');

  await pasteTwice(ns.plane, (await scan(ns, WITH_FIXES)).risks[0].remedy);
  expect((await ns.get('Ledger', 'main')).spec.ignoredAnnotations).toEqual([
    'example.com/old',
    'example.com/seen',
  ]);
  expect((await scan(ns, WITH_FIXES)).risks).toEqual([]);
});
