import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  built,
  CHART,
  find,
  HELM,
  KUSTOMIZE,
  MANIFESTS,
  overlay,
  rendered,
  saved,
} from '../install/tools.ts';
import { runCli } from '../support/index.ts';
import { readPage } from './pages.ts';

const page = readPage('docs/how-to/install.md');

function examplesOf(file) {
  const examples = [...page.matchAll(/```yaml\n(# \S+\n[^`]+)```/g)].filter(([, text]) =>
    text.split('\n')[0].endsWith(file),
  );
  expect(examples.length).toBeGreaterThan(0);
  return examples.map(([, text]) => parse(text));
}

test('the manual names every value of the chart and every component', () => {
  const pages = page + readPage('docs/reference/chart-values.md');
  const pathsIn = ({ properties }, prefix) =>
    Object.entries(properties).flatMap(([name, schema]) =>
      schema.properties && !pages.includes(`\`${prefix}${name}\``)
        ? pathsIn(schema, `${prefix}${name}.`)
        : prefix + name,
    );
  const values = pathsIn(JSON.parse(readFileSync(join(CHART, 'values.schema.json'), 'utf8')), '');
  const names = [...values, ...readdirSync(join(MANIFESTS, 'components'))];
  // These two are Helm's own.
  expect(names.filter((name) => !pages.includes(`\`${name}\``))).toEqual(['global', 'enabled']);
});

test.skipIf(!HELM[4])("the install page's values give a configuration that the guard takes", async () => {
  for (const values of examplesOf('values.yaml')) {
    const text = find(await rendered(values), 'ConfigMap').data['config.yaml'];
    expect(await runCli(['check', '-c', saved(text)])).toMatchObject({ code: 0 });
  }
});

test.skipIf(!KUSTOMIZE)("the install page's overlays build, with the namespace filled in", async () => {
  for (const kustomization of examplesOf('kustomization.yaml')) {
    const objects = await built(overlay(kustomization));
    expect(find(objects, 'ConfigMap').metadata).toMatchObject({
      name: 'annotation-guard',
      namespace: 'shop',
    });
    expect(JSON.stringify(objects)).not.toContain('NAMESPACE');
  }
});
