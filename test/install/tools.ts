import { cpSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseAllDocuments, stringify } from 'yaml';
import { condaBinary, PROJECT, runCli, runProgram, scratchFolder } from '../support/index.ts';

export const MANIFESTS = join(PROJECT, 'manifests');
export const CHART = join(MANIFESTS, 'chart');
export const HELM = {
  3: await condaBinary('kubernetes-helm=3.19.0', 'helm'),
  4: await condaBinary('kubernetes-helm=4.2.0', 'helm'),
};
export const KUSTOMIZE = await condaBinary('kustomize=5.8.1', 'kustomize');

const home = scratchFolder();
let files = 0;

export function saved(content) {
  const file = join(home, `${++files}.yaml`);
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  return file;
}

export async function outputOf(running) {
  const { code, stdout, stderr } = await running;
  if (code !== 0) throw new Error(`ended with ${code}: ${stderr}${stdout}`);
  return stdout;
}

/** As kubectl reads it. */
export function objectsIn(yaml) {
  return parseAllDocuments(yaml, { version: '1.1' }).flatMap((document) => document.toJS() ?? []);
}

export const find = (objects, kind, name) =>
  objects.find((object) => object.kind === kind && (name === undefined || object.metadata.name === name));

export function helm(args, { major = 4, kubeconfig = join(home, 'no-cluster') } = {}) {
  return runProgram(HELM[major], args, { env: { HOME: home, KUBECONFIG: kubeconfig } });
}

export function template(values = {}, { namespace = 'shop', args = [], major } = {}) {
  return helm(['template', 'guard', CHART, '-n', namespace, '-f', saved(values), ...args], { major });
}

export const rendered = async (...args) => objectsIn(await outputOf(template(...args)));

export async function built(folder) {
  return objectsIn(await outputOf(runProgram(KUSTOMIZE, ['build', folder], { env: { HOME: home } })));
}

/** A user's folder beside a copy of the manifests. Gives its path. */
export function overlay(kustomization) {
  const copy = scratchFolder();
  cpSync(MANIFESTS, copy, { recursive: true });
  const folder = join(copy, 'examples/overlay');
  writeFileSync(join(folder, 'kustomization.yaml'), stringify(kustomization, { version: '1.1' }));
  return folder;
}

export function webhookOverlay(namespace, caBundle) {
  const patch = [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: caBundle }];
  return overlay({
    namespace,
    resources: ['../../base'],
    components: ['../../components/webhook'],
    transformers: ['../../components/webhook/names'],
    patches: [{ target: { kind: 'MutatingWebhookConfiguration' }, patch: JSON.stringify(patch) }],
  });
}

export async function printedRoles(config, namespace = 'shop') {
  return objectsIn(await outputOf(runCli(['rbac', '-n', namespace, '-c', saved(config)])));
}

/** The project as a fresh clone has it, for tools that write where they build. */
export function copyOfProject() {
  const copy = scratchFolder();
  const filter = (path) => !['.git', 'dist', 'node_modules'].includes(relative(PROJECT, path));
  cpSync(PROJECT, copy, { recursive: true, filter });
  return copy;
}
