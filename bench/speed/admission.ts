import { shuffle } from 'es-toolkit';
import {
  exportPolicy,
  installPolicy,
  freePort,
  KAPPNAV,
  sandbox,
  servingCertificate,
  statefulSet,
  waitFor,
} from '../../test/support/index.ts';
import { bundled, startProcess } from './stage.ts';
import { median, printTable } from './statistics.ts';

const RULES = [
  { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['statefulsets'] },
];
const STATUS = 'kappnav.status.value';
const only = (ns) => ({ matchLabels: { 'kubernetes.io/metadata.name': ns.name } });

async function register(ns, version, kind, plural, fields) {
  const apiVersion = `admissionregistration.k8s.io/${version}`;
  const { status, body } = await ns.plane.api('POST', `/apis/${apiVersion}/${plural}`, {
    apiVersion,
    kind,
    metadata: { name: ns.name },
    ...fields,
  });
  if (status !== 201) throw new Error(body.message);
}

const strips = (ns) =>
  waitFor(async () => {
    await ns.annotate('StatefulSet', 'db', { [STATUS]: null });
    await ns.annotate('StatefulSet', 'db', KAPPNAV, 'controller');
    return !(STATUS in (await ns.annotations('StatefulSet', 'db')));
  });

const ROUTES = {
  'no admission': async () => undefined,

  async 'idle webhook'(ns) {
    const { cert, key, caBundle } = await servingCertificate(ns.dir);
    const port = await freePort();
    const running = startProcess([bundled('idle-webhook', ns.dir), cert, key, port], ns.dir);
    const clientConfig = { url: `https://127.0.0.1:${port}/`, caBundle };
    const webhook = {
      name: 'idle.example.com',
      clientConfig,
      rules: RULES,
      namespaceSelector: only(ns),
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    };
    await register(ns, 'v1', 'MutatingWebhookConfiguration', 'mutatingwebhookconfigurations', {
      webhooks: [webhook],
    });
    await waitFor(async () => {
      await ns.annotate('StatefulSet', 'db', { warm: String(Date.now()) });
      return String((await ns.plane.api('GET', '/metrics')).body).includes(
        'name="idle.example.com",operation="UPDATE",rejected="false"',
      );
    });
    return running;
  },

  guard: (ns) => ns.startGuardWithWebhook(),

  // It leaves the writer's claim in managedFields, and so is no true no-op.
  async 'hand-written policy'(ns) {
    const expression = `${JSON.stringify(Object.keys(KAPPNAV))}.filter(k, has(object.metadata.annotations) && k in object.metadata.annotations).map(k, JSONPatch{op: "remove", path: "/metadata/annotations/" + k})`;
    await register(ns, 'v1beta1', 'MutatingAdmissionPolicy', 'mutatingadmissionpolicies', {
      spec: {
        matchConstraints: { namespaceSelector: only(ns), resourceRules: RULES },
        reinvocationPolicy: 'Never',
        mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
      },
    });
    await register(ns, 'v1beta1', 'MutatingAdmissionPolicyBinding', 'mutatingadmissionpolicybindings', {
      spec: { policyName: ns.name },
    });
    await strips(ns);
  },

  async 'exported policy'(ns) {
    await installPolicy(ns, await exportPolicy(ns, { rules: [{ keys: Object.keys(KAPPNAV) }] }));
    await strips(ns);
  },
};

const WRITES = {
  'a clean write (ms)': (turn) => ({ note: String(turn) }),
  'a polluting write (ms)': (turn) => ({ ...KAPPNAV, [STATUS]: String(turn) }),
  'a mixed write (ms)': (turn) => ({ ...KAPPNAV, note: `mixed-${turn}` }),
};

export async function admissionCosts(plane) {
  const routes = [];
  for (const [name, install] of Object.entries(ROUTES)) {
    const ns = await sandbox(plane);
    await ns.create(statefulSet('db'), 'operator');
    routes.push({ name, ns, running: await install(ns) });
  }

  const rows = [];
  for (const [label, annotations] of Object.entries(WRITES)) {
    const times = routes.map(() => []);
    for (let turn = 0; turn < 400; turn++) {
      // The order changes, so that no route always pays for the work that another left behind.
      for (const index of shuffle([...routes.keys()])) {
        const started = performance.now();
        await routes[index].ns.annotate('StatefulSet', 'db', annotations(turn), 'controller');
        times[index].push(performance.now() - started);
      }
    }
    const medians = times.map((each) => median(each.slice(100)));
    rows.push([
      label,
      ...medians,
      ...[2, 4].map((index) => (medians[index] / medians[index - 1]).toFixed(2)),
    ]);
  }
  printTable(
    'Admission, medians of 300 writes after 100 to warm up',
    ['', ...Object.keys(ROUTES), 'guard/idle', 'exported/hand-written'],
    rows,
  );
  for (const { ns, running } of routes) await Promise.all([running?.stop(), ns.close()]);
}
