import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { runCli } from '../support/index.ts';
import { chartFiles } from '../../scripts/chart-files.ts';
import { CHART, find, helm, HELM, outputOf, rendered, saved, template } from './tools.ts';

const podOf = async (values) => find(await rendered(values), 'Deployment').spec.template;
const containerOf = async (values) => (await podOf(values)).spec.containers[0];
const CERT_MANAGER = { enabled: true, certManager: { enabled: true } };
const POD_CONFIG = { name: 'ANNOTATION_GUARD_POD_CONFIG', value: '/etc/annotation-guard/config.yaml' };
const SLACK = { alerts: [{ type: 'slack', urlEnv: 'SLACK_URL' }] };

test("the chart's derived files are current", async () => {
  for (const [path, content] of Object.entries(await chartFiles()))
    expect(readFileSync(join(CHART, path), 'utf8'), `${path} is stale. Run: npm run generate`).toBe(content);
});

describe.skipIf(!HELM[4])('the chart', () => {
  test.for([3, 4])('passes the strict lint of Helm %i', async (major) => {
    expect(await outputOf(helm(['lint', '--strict', CHART], { major }))).toContain('0 chart(s) failed');
  });

  test('hands an empty file on as it is, so that the guard can refuse it', async () => {
    const textFor = async (config) => find(await rendered({ config }), 'ConfigMap').data['config.yaml'];
    expect([await textFor(''), await textFor({})]).toEqual(['', 'version: 1\n']);
  });

  test('grants the rights for a file that starts with an empty document or a directive', async () => {
    const roles = async (config) => (await rendered({ config })).filter(({ kind }) => kind === 'Role');
    const expected = await roles({ kinds: ['svc'] });
    expect(await roles('---\r\n# Ours.\r\n--- # guard\r\nkinds: [svc]\r\n---\r\n')).toEqual(expected);
    expect(await roles('%YAML 1.1\n---\nkinds: [svc]\n')).toEqual(expected);
    expect(await roles({})).not.toEqual(expected);
  });

  test('renders the same bytes every time', async () => {
    const values = { replicas: 3, webhook: CERT_MANAGER, monitoring: { rules: true, dashboard: true } };
    expect(await outputOf(template(values))).toBe(await outputOf(template(values)));
  });

  test('hands the guard an inline configuration with its dates, numbers and braces intact', async () => {
    const config = {
      allow: [{ keys: ['*.example.com/{a,b}'], until: '2099-01-31' }],
      rules: [{ name: '{{ .Release.Name }}', keys: ['no'] }],
      breaker: { unlistedObjects: 1_000_000 },
      tools: [
        {
          name: 'ledger',
          owns: { references: ['db.acme.io'] },
          reactions: { StatefulSet: { 'template.annotations': 'restarts' } },
        },
        {
          name: 'stamper',
          managers: ['stamper'],
          writes: [{ keys: ['cost.acme.io/*'], needed: true }],
          optOut: 'Ask.',
        },
      ],
    };
    const text = find(await rendered({ config }), 'ConfigMap').data['config.yaml'];
    expect(parse(text)).toEqual({ version: 1, ...config });
    expect(await runCli(['check', '-c', saved(text)])).toMatchObject({ code: 0 });
  });

  test('leaves the pods alone when only the configuration changes', async () => {
    expect(await podOf({ config: { mode: 'audit' } })).toEqual(await podOf({}));
  });

  test.for([
    ['128Mi', 80],
    ['1Gi', 640],
    ['0.5Gi', 320],
    ['500M', 297],
    [536_870_912, 320],
  ])('fits the heap into a memory limit of %s', async ([memory, heap]) => {
    const { env } = await containerOf({ resources: { limits: { memory } } });
    expect(env).toEqual([{ name: 'NODE_OPTIONS', value: `--max-old-space-size=${heap}` }, POD_CONFIG]);
  });

  test("sets no heap limit without a memory limit, and yields to the user's own", async () => {
    expect((await containerOf({ resources: { limits: null } })).env).toEqual([POD_CONFIG]);
    const extraEnv = [{ name: 'NODE_OPTIONS', value: '--max-old-space-size=99' }];
    expect((await containerOf({ extraEnv })).env).toEqual([POD_CONFIG, ...extraEnv]);
  });

  test('names the image by tag or by digest', async () => {
    const [repository, digest] = ['registry.example.com:5000/guard', `sha256:${'a'.repeat(64)}`];
    expect((await containerOf({ image: { repository, tag: '7' } })).image).toBe(`${repository}:7`);
    expect((await containerOf({ image: { repository, tag: '7', digest } })).image).toBe(
      `${repository}@${digest}`,
    );
  });

  test('passes on what places and equips the pod', async () => {
    const placement = {
      imagePullSecrets: [{ name: 'pull' }],
      priorityClassName: 'high',
      tolerations: [{ operator: 'Exists' }],
      affinity: { podAntiAffinity: {} },
    };
    const [volume, mount] = [
      { name: 'ca', configMap: { name: 'ca' } },
      { name: 'ca', mountPath: '/ca' },
    ];
    const { metadata, spec } = await podOf({
      ...placement,
      podLabels: { team: 'a', 'app.kubernetes.io/name': 'other' },
      podAnnotations: { note: 'b' },
      extraVolumes: [volume],
      extraVolumeMounts: [mount],
    });
    expect(metadata).toEqual({
      labels: { team: 'a', 'app.kubernetes.io/name': 'annotation-guard' },
      annotations: { note: 'b' },
    });
    expect(spec).toMatchObject(placement);
    expect([spec.volumes.at(-1), spec.containers[0].volumeMounts.at(-1)]).toEqual([volume, mount]);
  });

  test("uses the user's issuer, client CA and peers for the webhook", async () => {
    const [issuerRef, from] = [
      { kind: 'ClusterIssuer', name: 'company' },
      [{ ipBlock: { cidr: '192.0.2.0/24' } }],
    ];
    const objects = await rendered({
      webhook: { enabled: true, certManager: { enabled: true, issuerRef }, clientCaSecret: 'clients', from },
    });
    expect(find(objects, 'Issuer')).toBeUndefined();
    expect(find(objects, 'Certificate').spec.issuerRef).toEqual(issuerRef);
    expect(find(objects, 'NetworkPolicy').spec.ingress[0].from).toEqual(from);
    const { containers, volumes } = find(objects, 'Deployment').spec.template.spec;
    expect(containers[0].args).toContain(
      `--tls-client-ca=${containers[0].volumeMounts.at(-1).mountPath}/ca.crt`,
    );
    expect(volumes.at(-1).secret.secretName).toBe('clients');
  });

  test('opens the metrics to nobody when no peer is listed', async () => {
    const { spec } = find(
      await rendered({ networkPolicy: { enabled: true, metricsFrom: [] } }),
      'NetworkPolicy',
    );
    expect(spec.policyTypes).toContain('Ingress');
    expect(spec.ingress).toBeUndefined();
  });

  test('labels the monitoring objects for a Prometheus that selects by label', async () => {
    const objects = await rendered({
      monitoring: { serviceMonitor: true, rules: true, labels: { release: 'stack' } },
    });
    for (const kind of ['ServiceMonitor', 'PrometheusRule'])
      expect(find(objects, kind).metadata.labels.release).toBe('stack');
  });

  test('links each rule to its runbook', async () => {
    const runbookUrl = 'https://git.example.com/guard/runbooks.md?ref=main';
    const { spec } = find(await rendered({ monitoring: { rules: true, runbookUrl } }), 'PrometheusRule');
    const links = spec.groups.flatMap(({ rules }) => rules).map(({ annotations }) => annotations);
    expect(links.length).toBeGreaterThan(0);
    for (const { runbook, runbook_url } of links)
      expect(runbook_url).toBe(`${runbookUrl}#${runbook.split('#')[1]}`);
  });

  test.for([
    [{}, 65532],
    [{ podSecurityContext: null }, 65532],
    [{ podSecurityContext: { runAsUser: 1_000_000, runAsGroup: 2_000_000 } }, 2_000_000],
  ])('with %j, the container runs as group %i', async ([values, group]) => {
    expect((await containerOf(values)).securityContext.runAsGroup).toBe(group);
  });

  test('leaves the Roles to the user on request', async () => {
    const kinds = (await rendered({ rbac: { create: false } })).map(({ kind }) => kind);
    expect(kinds).toEqual(['ServiceAccount', 'ConfigMap', 'Deployment']);
  });

  test("takes a receiver's variable from extraEnv too", async () => {
    const variable = { name: 'SLACK_URL', valueFrom: { secretKeyRef: { name: 'slack', key: 'url' } } };
    expect((await containerOf({ config: SLACK, extraEnv: [variable] })).env).toContainEqual(variable);
  });

  test.for([
    ['a misspelled value', { replica: 2 }, /replica/],
    ['a misspelled field of the configuration', { config: { alow: [] } }, /alow/],
    ['an unknown mode', { config: { mode: 'dry' } }, /enforce.*audit/],
    ['a file that is not YAML', { config: 'kinds: [' }, /annotation-guard check/],
    ['Secrets', { config: { kinds: ['secrets'] } }, /never reads Secrets/],
    ['Secrets with a version', { config: { kinds: ['secrets.v1.'] } }, /never reads Secrets/],
    ['every kind', { config: { kinds: ['*.apps'] } }, /PLURAL\.GROUP/],
    ['a cluster-scoped kind', { config: { kinds: ['Node'] } }, /cluster-scoped/],
    ['a custom kind that only discovery can name', { config: { kinds: ['Kafka'] } }, /PLURAL\.GROUP/],
    ['a receiver without its secret', { config: SLACK }, /SLACK_URL.*receiverSecret/],
    ['a tag in the repository', { image: { repository: 'guard:1' } }, /image\.tag/],
    ['too little memory', { resources: { limits: { memory: '256m' } } }, /at least 128Mi/],
    ['a webhook without a certificate', { webhook: { enabled: true } }, /one source/],
    [
      'a webhook with two certificates',
      { webhook: { ...CERT_MANAGER, existingSecret: 'tls' } },
      /one source/,
    ],
    ['a CA in base64', { webhook: { enabled: true, existingSecret: 'tls', caBundle: 'LS0tLS1C' } }, /PEM/],
    [
      'a private key in the CA',
      {
        webhook: {
          enabled: true,
          existingSecret: 'tls',
          caBundle: '-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----',
        },
      },
      /private key/,
    ],
    ["a tenant's webhook", { tenant: true, webhook: CERT_MANAGER }, /cluster-scoped/],
  ])('refuses %s, and says why', async ([, values, message]) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });
});
