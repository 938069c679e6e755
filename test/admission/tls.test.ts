import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { readTls } from '../../src/guard/webhook/tls.ts';
import { DAY } from '../../src/time.ts';
import { test } from '../support/fixtures.ts';
import {
  KAPPNAV,
  sandbox,
  servingCertificate,
  startControlPlane,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { post, review } from './reviews.ts';
import { annotating, expectNoOp, OWNER, send } from './writes.ts';

const pollute = (ns) => (object) => send(ns, object, annotating(KAPPNAV));

test('takes up a renewed certificate without a restart, and keeps the old one while the pair is half written', async ({
  ns,
}) => {
  const guard = await ns.startGuardWithWebhook();
  const renewed = await servingCertificate(ns.dir);

  copyFileSync(renewed.cert, guard.tls.cert);
  await guard.waitForLog({ event: 'certificate-refused' });
  expect((await post(guard, review(ns))).status).toBe(200);

  copyFileSync(renewed.key, guard.tls.key);
  await guard.waitForLog({ event: 'certificate-reloaded' });
  await expect(post(guard, review(ns))).rejects.toThrow(/certificate/);
  const url = `https://127.0.0.1:${guard.webhookPort}/mutate`;
  await ns.plane.api('DELETE', guard.registration);
  await ns.registerWebhook({ clientConfig: { url, caBundle: renewed.caBundle } });
  await expectNoOp(ns, await ns.create(statefulSet('db'), OWNER), pollute(ns));
  expect((await guard.probe('/metrics')).body).toMatch(/certificate_expiry_timestamp_seconds \d{10}/);
});

test('with a client CA, it serves the API server and nobody else', async ({ ns: scratch }) => {
  const [client, other] = [await servingCertificate(scratch.dir), await servingCertificate(scratch.dir)];
  const [kubeConfigFile, admission] = [
    join(scratch.dir, 'webhooks.json'),
    join(scratch.dir, 'admission.json'),
  ];
  const user = { 'client-certificate': client.cert, 'client-key': client.key };
  writeFileSync(
    kubeConfigFile,
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users: [{ name: '*', user }] }),
  );
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile };
  const plugins = [{ name: 'MutatingAdmissionWebhook', configuration }];
  writeFileSync(admission, JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins }));
  const plane = await startControlPlane({ apiServerFlags: [`--admission-control-config-file=${admission}`] });
  onTestFinished(() => plane.stop());
  const ns = await sandbox(plane);
  onTestFinished(() => ns.close());
  const guard = await ns.startGuardWithWebhook({ args: ['--tls-client-ca', client.cert] });
  const as = ({ cert, key }) => post(guard, review(ns), { cert: readFileSync(cert), key: readFileSync(key) });

  await expectNoOp(ns, await ns.create(statefulSet('db'), OWNER), pollute(ns));
  await expect(post(guard, review(ns))).rejects.toThrow();
  await expect(as(other)).rejects.toThrow();

  copyFileSync(other.cert, client.cert);
  await waitFor(async () => (await as(other)).status === 200);
});

test('refuses to start with a certificate that it cannot use, and names the cure', async ({ ns }) => {
  const [one, other] = [await servingCertificate(ns.dir), await servingCertificate(ns.dir)];
  const empty = join(ns.dir, 'empty.pem');
  writeFileSync(empty, '');
  for (const [files, cause] of [
    [['--tls-cert', one.cert], 'Give all three'],
    [['--tls-cert', one.cert, '--tls-key', other.key], 'matching pair'],
    [['--tls-cert', one.cert, '--tls-key', empty], 'empty.pem'],
    [['--tls-cert', join(ns.dir, 'absent.pem'), '--tls-key', one.key], 'absent.pem'],
    [['--tls-cert', one.cert, '--tls-key', one.key, '--tls-client-ca', empty], 'empty.pem'],
  ]) {
    const { code, stderr } = await ns.cli(['run', '--webhook-listen', '127.0.0.1:0', ...files]);
    expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(cause)]);
    expect(code).toBe(2);
  }
});

test('reads a certificate and key saved with a byte order mark and CRLF', async ({ ns }) => {
  const tls = await servingCertificate(ns.dir);
  for (const file of [tls.cert, tls.key])
    writeFileSync(file, `\ufeff${readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
  const guard = await ns.startGuardWithWebhook({ tls });
  expect((await post(guard, review(ns))).status).toBe(200);
});

test('an expired certificate does not take the place of the one in use', async ({ ns }) => {
  const [inUse, next] = [await readTls(await servingCertificate(ns.dir)), await servingCertificate(ns.dir)];
  vi.useFakeTimers({ now: Date.now() + 31 * DAY, toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  await expect(readTls(next, inUse)).rejects.toThrow(/expired on/);
});
