import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import { condaBinary, PROJECT, publicFile, runProgram } from '../support/index.ts';
import { emptyNamespace, testOnOwnPlane } from './cluster.ts';
import { find, HELM, MANIFESTS, objectsIn, outputOf, rendered } from './tools.ts';

const test = testOnOwnPlane();
const actionlint = await condaBinary('actionlint=1.7.12', 'actionlint');
const [ARGO, FLUX] = ['argocd-applicationset.yaml', 'flux-helmrelease.yaml'].map((name) =>
  join(MANIFESTS, 'examples', name),
);
const CRDS = ['argocd-applicationset', 'flux-gitrepository', 'flux-helmrelease'].map((name) =>
  publicFile(`crds/${name}.yaml`),
);
const read = (file) => objectsIn(readFileSync(file, 'utf8'));

async function expectRelease(chart, values, namespace, mode) {
  expect(existsSync(join(PROJECT, chart, 'Chart.yaml'))).toBe(true);
  const { metadata, data } = find(await rendered(values, { namespace }), 'ConfigMap');
  expect([metadata.namespace, data['config.yaml']]).toEqual([
    namespace,
    expect.stringContaining(`mode: ${mode}`),
  ]);
}

test.skipIf(CRDS.includes(undefined))(
  "the examples pass Argo CD's and Flux's own CRDs, with no unknown field",
  async ({ ns }) => {
    for (const file of CRDS) await ns.plane.installCrd(load(readFileSync(file, 'utf8')));
    for (const name of ['argocd', 'flux-system']) await emptyNamespace(ns.plane, name);
    const created = await outputOf(ns.plane.kubectl(['create', '--validate=strict', '-f', ARGO, '-f', FLUX]));
    expect(created.match(/ created$/gm)).toHaveLength(3);
  },
);

test.skipIf(!HELM[4])(
  "each of the ApplicationSet's namespaces gets values that the chart takes",
  async () => {
    const [{ spec }] = read(ARGO);
    for (const element of spec.generators[0].list.elements) {
      const filled = JSON.stringify(spec.template.spec).replace(
        /\{\{ \.(\w+) \}\}/g,
        (_, name) => element[name],
      );
      const { source, destination } = JSON.parse(filled);
      await expectRelease(source.path, source.helm.valuesObject, destination.namespace, element.mode);
    }
  },
);

test.skipIf(!HELM[4])("the HelmRelease's values are ones that the chart takes", async () => {
  const { spec } = find(read(FLUX), 'HelmRelease');
  await expectRelease(spec.chart.spec.chart, spec.values, spec.targetNamespace, 'audit');
});

test.skipIf(!actionlint)('the workflows pass actionlint, and one calls .ci/run', async () => {
  const workflow = join(PROJECT, '.github/workflows/ci.yaml');
  expect(
    await runProgram(actionlint, [workflow, join(workflow, '../release.yaml')], { cwd: PROJECT }),
  ).toMatchObject({ code: 0, stdout: '' });
  expect(read(workflow)[0].jobs.test.steps.at(-1)).toEqual({ run: '.ci/run' });
});
