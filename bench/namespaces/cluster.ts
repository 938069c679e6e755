import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from 'es-toolkit';
import { bodyOrFail, bundlePath, inParallel, KAPPNAV, statefulSet } from '../../test/support/index.ts';
import { startProcess } from '../speed/stage.ts';

const [KEY] = Object.keys(KAPPNAV);

/** Namespaces for a guard that selects them from `home`, and ways to measure it. */
export async function cluster(home) {
  const { plane } = home;
  const call = async (...args) => bodyOrFail(await plane.api(...args));
  const sets = (namespace) => `/apis/apps/v1/namespaces/${namespace}/statefulsets`;
  const annotate = (namespace, name) =>
    call(
      'PATCH',
      `${sets(namespace)}/${name}`,
      { metadata: { annotations: KAPPNAV } },
      { manager: 'controller' },
    );
  const watch = async (namespace, onObject) => {
    const { resourceVersion } = (await call('GET', `${sets(namespace)}?limit=1`)).metadata;
    return plane.watch(sets(namespace), resourceVersion, ({ object: { metadata } }) =>
      onObject(metadata.name, metadata.annotations?.[KEY] !== undefined),
    );
  };
  await home.grant({}, ['--namespace-selector=guarded=yes', '--bind-cluster-wide']);

  return {
    async addNamespace(name, objects, { exists = false, selected = true } = {}) {
      if (!exists) await call('POST', '/api/v1/namespaces', { metadata: { name } });
      await inParallel(Array(objects).keys(), 8, (index) =>
        call('POST', sets(name), statefulSet(`db-${index}`), { manager: 'operator' }),
      );
      if (selected)
        await call('PATCH', `/api/v1/namespaces/${name}`, { metadata: { labels: { guarded: 'yes' } } });
    },
    removeNamespace: (name) => call('DELETE', `/api/v1/namespaces/${name}`),
    pollute: (namespace, names) => inParallel(names, 16, (name) => annotate(namespace, name)),

    /** For one key after another: from the watch event that shows it to the one that shows it gone. */
    async lifetimes(namespace, names, goOn = () => true) {
      const times = [];
      let [since, gone] = [];
      const stop = await watch(namespace, (_name, polluted) =>
        polluted ? (since = performance.now()) : gone(performance.now() - since),
      );
      for (const name of names) {
        if (!goOn()) break;
        const lifetime = new Promise((resolve) => (gone = resolve));
        await annotate(namespace, name);
        times.push(await lifetime);
        await sleep(5);
      }
      stop();
      return times;
    },

    /** Gives a function that says how many of the `polluted` objects still are. */
    async watchKeys(namespace, polluted) {
      await watch(namespace, () => polluted--);
      return () => polluted;
    },

    async start(ns, flags) {
      const access = ['-n', ns.name, '--kubeconfig', await ns.guardKubeconfig(), '--listen', '127.0.0.1:0'];
      return startProcess([bundlePath(), 'run', ...access, ...flags], ns.dir);
    },

    /** The API server's own figures. */
    async serverCounts() {
      const lines = String((await plane.api('GET', '/metrics')).body).split('\n');
      const total = (...patterns) =>
        sum(
          lines
            .filter((line) => patterns.every((pattern) => pattern.test(line)))
            .map((line) => Number(line.split(' ').at(-1))),
        );
      const [requests, writes] = [/^apiserver_request_total\{/, /dry_run="".*verb="(PATCH|POST|PUT|APPLY)"/];
      const guards = /resource="(statefulsets|configmaps|applications|namespaces|events)"/;
      return {
        requests: total(requests, guards, /verb="(?!WATCH)/),
        watches: total(/^apiserver_longrunning_requests\{/, guards, /verb="WATCH"/),
        stateWrites: total(requests, writes, /resource="configmaps"/),
        otherWrites: total(requests, writes, guards),
        leaseWrites: total(requests, writes, /resource="leases"/),
      };
    },
  };
}
