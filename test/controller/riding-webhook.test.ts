import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { removal, storeState } from '../operations/installs.ts';
import { test } from '../support/fixtures.ts';
import { KAPPNAV, servingCertificate, statefulSet, waitFor } from '../support/index.ts';
import { isClean, pollute, polluteUntilRemoved } from '../support/pollution.ts';

/** A model of an injector that changes the pod template on the guard's updates while `injects` is set. `anyUser` widens that. */
async function injector(ns, onTestFinished) {
  const { cert, key, caBundle } = await servingCertificate(ns.dir);
  const model = { injects: false, guardWrites: [] };
  const server = createServer(
    { cert: readFileSync(cert), key: readFileSync(key) },
    async (incoming, outgoing) => {
      const { request, apiVersion, kind } = await json(incoming);
      const byGuard =
        request.kind.kind === 'StatefulSet' &&
        (model.anyUser || request.userInfo.username.endsWith(':annotation-guard'));
      if (byGuard) model.guardWrites.push(request.dryRun ? 'dry' : 'real');
      const patch = btoa(
        JSON.stringify([
          { op: 'add', path: '/spec/template/metadata/annotations', value: { injected: request.uid } },
        ]),
      );
      const change = byGuard && model.injects ? { patchType: 'JSONPatch', patch } : {};
      outgoing.end(
        JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true, ...change } }),
      );
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  await ns.registerWebhook({
    clientConfig: { url: `https://127.0.0.1:${server.address().port}/`, caBundle },
  });
  return model;
}

test.concurrent(
  'the first patch after a start or a reload is rehearsed, and no other',
  async ({ ns, expect, onTestFinished }) => {
    const model = await injector(ns, onTestFinished);
    const guard = await ns.startGuard();
    for (const name of ['a', 'b']) await polluteUntilRemoved(ns, name);
    guard.writeConfig({ breaker: { removals: 4 } });
    await guard.waitForLog({ event: 'config-reloaded' });
    await polluteUntilRemoved(ns, 'c');
    expect(model.guardWrites).toEqual(['dry', 'real', 'real', 'dry', 'real']);
  },
);

test.concurrent(
  'a dry run that changes the generation stops all patches, across a restart, until resume',
  async ({ ns, expect, onTestFinished }) => {
    const model = Object.assign(await injector(ns, onTestFinished), { injects: true });
    for (const name of ['a', 'b', 'c']) await pollute(ns, name);
    const first = await ns.startGuard();
    expect((await first.waitForLog({ event: 'suspended' })).msg).toContain('Nothing was stored');
    await first.stop();

    model.injects = false;
    const second = await ns.startGuard();
    await waitFor(() => second.logged({ event: 'polluted' }).length === 3);
    expect(model.guardWrites).toEqual(['dry']);

    await ns.cli(['resume']);
    for (const name of ['a', 'b', 'c']) await waitFor(isClean(ns, name));
    expect((await ns.get('StatefulSet')).items.map(({ metadata }) => metadata.generation)).toEqual([1, 1, 1]);
  },
);

test.concurrent(
  'a real patch that changes the generation is the last',
  async ({ ns, expect, onTestFinished }) => {
    const model = await injector(ns, onTestFinished);
    const guard = await ns.startGuard();
    await polluteUntilRemoved(ns, 'before');
    model.injects = true;
    await polluteUntilRemoved(ns, 'ridden');
    expect((await guard.waitForLog({ event: 'suspended' })).msg).toContain('may be rolling');
    await pollute(ns, 'after');
    await guard.waitForLog({ event: 'polluted', object: 'StatefulSet.apps/after' });
    expect(await ns.annotations('StatefulSet', 'after')).toEqual(KAPPNAV);
  },
);

test.concurrent('undo refuses a write that would change the spec', async ({ ns, expect, onTestFinished }) => {
  const before = await ns.create(statefulSet('db'));
  await storeState(ns, { journal: { entries: [removal('db', { 'a/b': '1' })] } });
  Object.assign(await injector(ns, onTestFinished), { injects: true, anyUser: true });
  expect(await ns.cli(['undo', 'sts/db'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('would change the spec'),
  });
  expect(await ns.get('StatefulSet', 'db')).toEqual(before);
});
