import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { configFrom } from '../../src/commands/common/configuration.ts';
import { rolesFor } from '../../src/commands/common/roles.ts';
import { BUILT_IN_KINDS, whyNotGuardable } from '../../src/objects/kinds.ts';
import { PROJECT } from '../support/index.ts';
import {
  built,
  find,
  HELM,
  KUSTOMIZE,
  MANIFESTS,
  overlay,
  printedRoles,
  rendered,
  webhookOverlay,
} from './tools.ts';

const read = (...path) => readFileSync(join(PROJECT, ...path), 'utf8');
const roles = (objects) => objects.filter(({ kind }) => kind.includes('Role'));
const CA = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

/** By kind and name, as installed in "shop", and without the labels that only a release has. */
function comparable(objects) {
  const entries = structuredClone(objects).map((object) => {
    const { kind, metadata, subjects = [] } = object;
    for (const label of ['instance', 'managed-by', 'version'])
      delete metadata.labels?.[`app.kubernetes.io/${label}`];
    if (kind !== 'MutatingWebhookConfiguration') metadata.namespace ??= 'shop';
    for (const subject of subjects) subject.namespace ??= 'shop';
    return [`${kind}/${metadata.namespace}/${metadata.name}`, object];
  });
  expect(entries.length).toBeGreaterThan(0);
  return Object.fromEntries(entries);
}

async function expectChartToMatch(folder, values, options) {
  const objects = await built(folder);
  const config = find(objects, 'ConfigMap', 'annotation-guard').data['config.yaml'];
  expect(comparable(await rendered({ config, ...values }, options))).toEqual(comparable(objects));
}

describe.skipIf(!KUSTOMIZE || !HELM[4])('the routes agree', () => {
  test.for(['base', 'examples/overlay'])(
    '%s has the Roles that rbac prints for its configuration',
    async (folder) => {
      const objects = await built(join(MANIFESTS, folder));
      const config = find(objects, 'ConfigMap', 'annotation-guard').data['config.yaml'];
      expect(comparable(roles(objects))).toEqual(comparable(await printedRoles(config)));
    },
  );

  test("the base's configuration is the default one", async () => {
    const { data } = find(await built(join(MANIFESTS, 'base')), 'ConfigMap');
    expect(parse(read('config/default.yaml'))).toMatchObject(parse(data['config.yaml']));
  });

  test.for([3, 4])('Helm %i renders the base', (major) =>
    expectChartToMatch(join(MANIFESTS, 'base'), {}, { major }),
  );

  test("the chart renders the tenant's form", () =>
    expectChartToMatch(join(MANIFESTS, 'tenant'), { tenant: true }));

  test('the chart renders the webhook component with a given Secret', () =>
    expectChartToMatch(webhookOverlay('shop', btoa(CA)), {
      webhook: { enabled: true, existingSecret: 'annotation-guard-tls', caBundle: CA },
    }));

  test('the chart renders the network policy component', () =>
    expectChartToMatch(
      overlay({ resources: ['../../base'], components: ['../../components/network-policy'] }),
      {
        networkPolicy: { enabled: true },
      },
    ));

  test('the chart renders every component at once', () =>
    expectChartToMatch(
      join(MANIFESTS, 'examples/overlay'),
      {
        image: { repository: 'registry.example.com/annotation-guard' },
        replicas: 2,
        receiverSecret: 'annotation-guard-receivers',
        monitoring: { serviceMonitor: true, rules: true, dashboard: true },
        webhook: { enabled: true, certManager: { enabled: true } },
        networkPolicy: { enabled: true },
      },
      // A component cannot ask for the cluster's version, so it keeps to the fields of old ones.
      { args: ['--kube-version', '1.24.0'] },
    ));

  test.for(readdirSync(join(PROJECT, 'config/examples')))(
    'the chart gives %s the Roles that rbac prints',
    async (name) => {
      const text = read('config/examples', name);
      const expected = comparable(await printedRoles(text));
      for (const config of [text, parse(text)])
        expect(comparable(roles(await rendered({ config, receiverSecret: 'receivers' })))).toEqual(expected);
    },
  );

  test.for([
    ['list', { namespaces: ['shop', 'billing'] }],
    ['selector', { namespaceSelector: { matchLabels: { 'annotation-guard': 'on' } } }],
  ])('the chart renders the example for a %s of namespaces', async ([name, choice]) => {
    const values = {
      ...choice,
      image: { repository: 'registry.example.com/annotation-guard' },
      replicas: 2,
      webhook: { enabled: true, certManager: { enabled: true } },
      monitoring: { serviceMonitor: true, rules: true, dashboard: true },
    };
    await expectChartToMatch(join(MANIFESTS, 'examples/many-namespaces', name), values, {
      namespace: 'platform',
      args: ['--kube-version', '1.24.0'],
    });
  });

  test('the chart reads a file with a BOM, CRLF, capitals and empty headings as the guard does', async () => {
    const lines = [
      '\uFEFFmode: Audit',
      'kinds: [STS, deploy.apps]',
      'rules: []',
      'unlisted: { outside: Applications }',
      'allow:',
      'tag:',
      '  strimzi:',
      '  zalando: { namespace: pg, name: pg, kind: configmap }',
    ];
    const config = lines.join('\r\n');
    const objects = await rendered({ config });
    expect(comparable(roles(objects))).toEqual(comparable(await printedRoles(config)));
    expect(find(objects, 'ConfigMap').data['config.yaml']).toBe(config);
  });

  test('the chart and rbac give the same Roles for any configuration', async () => {
    const spellings = [
      ...BUILT_IN_KINDS.filter((kind) => !whyNotGuardable(kind)).flatMap((kind) =>
        [kind.kind, kind.plural, ...kind.shortNames].map((name) => [name, kind]),
      ),
      ['statefulsets.v1.apps', { group: 'apps', plural: 'statefulsets' }],
      ['services.serving.knative.dev', { group: 'serving.knative.dev', plural: 'services' }],
      ['kafkas.v1beta2.kafka.strimzi.io', { group: 'kafka.strimzi.io', plural: 'kafkas' }],
    ];
    const some = (fields) => fc.record(fields, { requiredKeys: [] });
    const outside = fc.constantFrom({}, { outside: 'applications' }, { outside: { selector: 'a=b' } });
    const zalando = fc
      .constantFrom({}, { kind: 'ConfigMap' })
      .map((kind) => ({ namespace: 'pg', name: 'operator', ...kind }));
    const settings = some({
      mode: fc.constantFrom('audit', 'enforce'),
      rules: fc.array(
        outside.map((scope) => ({ keys: ['example.com/a'], ...scope })),
        { maxLength: 2 },
      ),
      unlisted: outside,
      teamAllowlists: fc.boolean(),
      applicationNamespaces: fc.array(fc.constantFrom('shop', 'front', '2024'), { maxLength: 3 }),
      tag: some({ strimzi: fc.constant({}), marker: fc.constant({}), zalando }),
    });
    const guarded = fc.array(fc.constantFrom(...spellings), { minLength: 1, maxLength: 8 });
    const property = fc.asyncProperty(
      settings,
      guarded,
      fc.constantFrom('shop', 'no', '2024'),
      fc.constantFrom(
        [{}, undefined],
        [{ namespaces: ['shop', '2024'] }, { namespaces: { names: ['shop', '2024'] } }],
        ...[false, true].map((bindClusterWide) => [
          { namespaceSelector: { matchLabels: { a: 'b' } }, rbac: { bindClusterWide } },
          { namespaces: { selector: [] }, bindClusterWide },
        ]),
      ),
      async (rest, pairs, namespace, [values, reach]) => {
        const config = { ...rest, kinds: pairs.map(([spelling]) => spelling) };
        const expected = rolesFor(
          configFrom(JSON.stringify(config)),
          pairs.map(([, kind]) => kind),
          namespace,
          reach,
        );
        expect(comparable(roles(await rendered({ config, ...values }, { namespace })))).toEqual(
          comparable(expected),
        );
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 25 });
  });

  test("the chart and the base name the package's version", async () => {
    const { version } = JSON.parse(read('package.json'));
    expect(parse(read('manifests/chart/Chart.yaml'))).toMatchObject({ version, appVersion: version });
    const { spec } = find(await built(join(MANIFESTS, 'base')), 'Deployment');
    expect(spec.template.spec.containers[0].image).toBe(`annotation-guard:${version}`);
  });
});
