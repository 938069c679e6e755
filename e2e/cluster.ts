/** The cluster and the image that the environment names. Nothing here reads the current context. */
import { resolve } from 'node:path';
import { connect } from '../src/kube/client.ts';
import { readersShell } from '../test/manual/transcripts.ts';
import { runOrFail, scratchFolder, statefulSet } from '../test/support/index.ts';

function required(name, what) {
  if (process.env[name]) return process.env[name];
  throw new Error(`Set ${name} to ${what}. See CONTRIBUTING.md.`);
}

export function imageIn(name, what) {
  const [reference, repository, tag] = /^(.+):([\w.-]+)$/.exec(required(name, what)) ?? [];
  if (!reference) throw new Error(`Write ${name} as REPOSITORY:TAG.`);
  return {
    reference,
    repository,
    tag,
    flags: `--set image.repository=${repository} --set-string image.tag=${tag}`,
  };
}

export const KUBECONFIG = resolve(
  required('E2E_KUBECONFIG', 'the kubeconfig of a cluster made for this test'),
);
export const IMAGE = imageIn('E2E_IMAGE', 'an image of this checkout that the cluster can run');
export const GUARD = 'annotation-guard';
export const OWN_LABEL = 'annotation-guard/e2e';

const env = { PATH: process.env.PATH, HOME: scratchFolder(), KUBECONFIG };
const { client } = connect({ kubeconfig: KUBECONFIG }, process.env);

export const kubectl = (...args) => runOrFail('kubectl', args, { env });
export const get = async (...args) => JSON.parse(await kubectl('get', ...args, '-o', 'json'));
export const create = (namespace, object) =>
  runOrFail('kubectl', ['create', '-n', namespace, '-f', '-'], { env, input: JSON.stringify(object) });

/** A reader's shell, in a folder like a clone. It gives standard output, and throws on another exit code. */
export function newShell(variables = {}) {
  const shell = readersShell({}, { KUBECONFIG, IMAGE: IMAGE.repository, ...variables });
  const sh = async (command, codes = [0]) => {
    const { code, stdout, stderr } = await shell(command);
    if (!codes.includes(code)) throw new Error(`${command}\nended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  };
  return Object.assign(sh, {
    attempt: shell,
    json: async (command, codes) => JSON.parse(await sh(`${command} -o json`, codes)),
    write: (path, text) => sh(`cat > ${path} <<'END_OF_FILE'\n${text}\nEND_OF_FILE`),
  });
}

/** It fails if one exists, so that no namespace of someone else's is ever deleted. */
export async function createNamespaces(...names) {
  const labels = { [OWN_LABEL]: 'true', 'pod-security.kubernetes.io/enforce': 'restricted' };
  for (const name of names)
    await client.json({ method: 'POST', path: '/api/v1/namespaces', body: { metadata: { name, labels } } });
}

export async function deleteOwnNamespaces() {
  const names = (await get('namespaces', '-l', OWN_LABEL)).items.map(({ metadata }) => metadata.name);
  if (names.length === 0) return;
  const registrations = names.map((name) => `mutatingwebhookconfiguration/${GUARD}.${name}`);
  await kubectl('delete', '--ignore-not-found', ...registrations);
  await kubectl('delete', '--ignore-not-found', '--timeout=240s', 'namespace', ...names);
}

/** It runs in the guard's image, so that the cluster needs no other. */
export function podRunning(script) {
  const securityContext = {
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    runAsNonRoot: true,
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const container = {
    name: 'main',
    image: IMAGE.reference,
    command: ['node', '-e', script],
    securityContext,
  };
  return { containers: [container], terminationGracePeriodSeconds: 0 };
}

const setsIn = (namespace) => `/apis/apps/v1/namespaces/${namespace}/statefulsets`;

/** As its operator would. */
export function createStatefulSet(namespace, name, { replicas = 0, labels, manager = 'operator' } = {}) {
  const body = statefulSet(name, { labels });
  body.spec.replicas = replicas;
  body.spec.template.spec = podRunning('setInterval(() => {}, 1e6)');
  return client.json({ method: 'POST', path: `${setsIn(namespace)}?fieldManager=${manager}`, body });
}

/** As a third party would. Gives the annotations that the API server stored. */
export async function annotate(namespace, name, annotations) {
  const { metadata } = await client.json({
    method: 'PATCH',
    path: `${setsIn(namespace)}/${name}?fieldManager=controller`,
    contentType: 'application/merge-patch+json',
    body: { metadata: { annotations } },
  });
  return metadata.annotations ?? {};
}

export async function annotationsOf(namespace, name) {
  return (await client.json({ path: `${setsIn(namespace)}/${name}` })).metadata.annotations ?? {};
}

export const rolledOut = (namespace, workload = `deployment/${GUARD}`) =>
  kubectl('rollout', 'status', '-n', namespace, workload, '--timeout=180s');

export async function podsOf(namespace, selector = `app.kubernetes.io/name=${GUARD}`) {
  return (await get('pods', '-n', namespace, '-l', selector)).items.map(({ metadata, status }) => ({
    name: metadata.name,
    uid: metadata.uid,
    restarts: status.containerStatuses?.[0].restartCount,
  }));
}

export const inGuardPod = (namespace, ...command) =>
  kubectl('exec', '-n', namespace, `deployment/${GUARD}`, '--', ...command);

/** A field of /proc/PID/status for the guard's own process. */
export async function processStatus(namespace, field) {
  const status = await inGuardPod(namespace, 'node', '-p', 'fs.readFileSync("/proc/1/status", "utf8")');
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(status)[1]);
}

/** A pod that takes alerts. Its URL holds an address, since the cluster may have no DNS. */
export async function startReceiver(namespace) {
  const script = `http.createServer((request, response) => {
    request.on('end', () => (console.log(), response.end('ok'))).pipe(process.stdout, { end: false });
  }).listen(8080)`;
  const spec = podRunning(script);
  spec.containers[0].readinessProbe = { tcpSocket: { port: 8080 }, periodSeconds: 1 };
  await create(namespace, { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'receiver' }, spec });
  await kubectl('wait', '-n', namespace, 'pod/receiver', '--for=condition=Ready', '--timeout=120s');
  const { status } = await get('pod/receiver', '-n', namespace);
  return {
    url: `http://${status.podIP}:8080/`,
    received: () => kubectl('logs', '-n', namespace, 'receiver'),
  };
}

/** The manual's certificate for a webhook without cert-manager. Gives Helm's flags for it. */
export async function webhookFlags(sh, namespace) {
  await sh(`openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=${GUARD} -keyout tls.key -out tls.crt \
    -addext subjectAltName=DNS:${GUARD}-webhook.${namespace}.svc`);
  await sh(`kubectl -n ${namespace} create secret tls ${GUARD}-tls --cert=tls.crt --key=tls.key`);
  return `--set webhook.enabled=true --set webhook.existingSecret=${GUARD}-tls --set-file webhook.caBundle=tls.crt`;
}
