/** For each condition: a configuration, what brings it about, and what ends it. */
import { readFileSync } from 'node:fs';
import { servingCertificate, statefulSet, waitFor } from '../support/index.ts';
import { configMap, CONTROL, pollute, polluteUntilRemoved, STATE, STATUS } from '../support/pollution.ts';
import * as tags from '../tags/setup.ts';
import { listen } from './listener.ts';

export const VALUE = 'a-value-that-stays-in-the-cluster';
const NOTE = 'tool.example.org/note';

const annotate = (ns, annotations, manager = 'controller') =>
  ns.annotate('StatefulSet', 'db', annotations, manager);

function leftInPlace(key, config) {
  return ({ ns }) => ({
    config,
    about: { keys: [key], writers: ['controller'], owner: 'operator' },
    cause: () => pollute(ns, 'db', { [key]: VALUE }),
    cure: () => annotate(ns, { [key]: null }),
  });
}

function damaged(name) {
  return ({ ns }) => ({
    prepare: () => ns.create(configMap(name, { version: '99' })),
    cure: () => ns.delete('ConfigMap', name),
  });
}

/** Another party's admission webhook, which gives `verdict` to the guard's writes until it is lifted. */
async function interfering(context, verdict) {
  const { cert, key, caBundle } = await servingCertificate(context.ns.dir);
  let lifted = false;
  const answer = (response) => {
    const { uid, userInfo } = server.requests.at(-1).json.request;
    const applies = !lifted && userInfo.username.endsWith(':annotation-guard');
    const review = { uid, allowed: true, ...(applies && verdict) };
    response.end(
      JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: review }),
    );
  };
  const server = await listen(context, answer, { tls: { cert: readFileSync(cert), key: readFileSync(key) } });
  const rules = [
    { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['statefulsets'] },
  ];
  await context.ns.registerWebhook({ clientConfig: { url: server.url, caBundle }, rules });
  return () => (lifted = true);
}

// A conflict lapses after three hours, so SIGUSR2 moves the guard's clock past that.
const TIME_TRAVEL = `process.on('SIGUSR2', () => { const { now } = Date; Date.now = () => now() + 3.1 * 3600e3; console.error('travelled'); })`;

export const SCENARIOS = {
  polluted: leftInPlace(STATUS, { mode: 'audit' }),
  foreign: leftInPlace(NOTE, {}),
  'tag-failed': leftInPlace(NOTE, { rules: [{ keys: [NOTE], action: 'tag' }] }),
  blind: damaged(CONTROL),
  'state-unsaved': damaged(STATE),

  'over-limit': ({ ns }) => {
    const keys = (value) =>
      Object.fromEntries(Array.from({ length: 10_001 }, (_, index) => [`k${index}`, value]));
    return {
      about: { keys: [], writers: [] },
      cause: () => pollute(ns, 'db', keys('')),
      cure: () => annotate(ns, keys(null)),
    };
  },

  fight: ({ ns }) => ({
    config: { breaker: { removals: 1 } },
    about: { keys: [STATUS], writers: ['controller'], owner: 'operator' },
    async cause() {
      await polluteUntilRemoved(ns, 'db', { [STATUS]: VALUE });
      await pollute(ns, 'db', { [STATUS]: VALUE });
    },
    cure: ({ reconfigure }) => reconfigure({ allow: [{ keys: [STATUS] }] }),
  }),

  conflict: ({ ns, expect }) => ({
    env: { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(TIME_TRAVEL)}` },
    about: { keys: [NOTE], writers: expect.arrayContaining(['one', 'other']) },
    async cause() {
      await ns.create(statefulSet('db'), 'operator');
      for (const manager of ['one', 'other', 'one', 'other'])
        await annotate(ns, { [NOTE]: VALUE + manager }, manager);
    },
    async cure({ guard }) {
      guard.signal('SIGUSR2');
      await waitFor(() => guard.stderr.includes('travelled'));
      await annotate(ns, { [NOTE]: null });
    },
  }),

  lost: ({ ns }) => ({
    config: { preserve: [{ keys: [NOTE], action: 'report' }] },
    about: { keys: [NOTE] },
    prepare: () => pollute(ns, 'db', { [NOTE]: VALUE }),
    async cause({ guard }) {
      await guard.waitForLog({ event: 'ready' });
      // A removal shows that the guard has looked at the object.
      await polluteUntilRemoved(ns, 'db');
      await annotate(ns, { [NOTE]: null });
    },
    cure: () => annotate(ns, { [NOTE]: VALUE }),
  }),

  async 'tag-pending'({ ns, onTestFinished }) {
    const { home, operator, pod, config } = await tags.zalandoCluster(ns);
    onTestFinished(() => home.close());
    return {
      config,
      cause: () => tags.pollute(ns, 'db', VALUE),
      cure: () => pod.stop().then(() => operator.startPod()),
    };
  },

  async 'patch-failed'(context) {
    const quoted = `["${VALUE}"]`;
    const denial = { allowed: false, status: { message: `${JSON.stringify(quoted)} must stay` } };
    return {
      about: { keys: [STATUS], summary: context.expect.stringContaining('denied the request') },
      cause: () => pollute(context.ns, 'db', { [STATUS]: quoted }),
      cure: await interfering(context, denial),
    };
  },

  async suspended(context) {
    const patch = btoa(JSON.stringify([{ op: 'replace', path: '/spec/replicas', value: 2 }]));
    const lift = await interfering(context, { patchType: 'JSONPatch', patch });
    return {
      cause: () => pollute(context.ns, 'db', { [STATUS]: VALUE }),
      cure: () => lift() && context.ns.cli(['resume']),
    };
  },

  'unlisted-stopped': ({ ns }) => ({
    config: { unlisted: { action: 'remove' }, breaker: { unlistedObjects: 1 } },
    cause: () => Promise.all(['a', 'b'].map((name) => pollute(ns, name, { [NOTE]: VALUE }))),
    cure: () => ns.cli(['resume']),
  }),

  'config-refused': () => ({
    cause: ({ reconfigure }) => reconfigure({ mode: 'enfroce' }),
    cure: ({ reconfigure }) => reconfigure({ mode: 'audit' }),
  }),

  paused: ({ ns }) => ({ cause: () => ns.cli(['pause']), cure: () => ns.cli(['resume']) }),
};
