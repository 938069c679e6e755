/** Those without a `program` are scripts. `write` brings about one write to the owner's StatefulSet. */
import { application, KAPPNAV } from '../../test/support/index.ts';
import { serve } from './kubelet.ts';

const KEY = 'scanner.example.net/seen';

/** Each owner is asked to put these in its pod template. */
export const POD_ANNOTATIONS = {
  'configmap.reloader.stakater.com/reload': 'settings',
  'example.com/team': 'a',
};

const script = (name, place) => ({
  name,
  keys: [KEY],
  write: ({ ns, workload, token }, round) =>
    ns.plane.api(
      'PATCH',
      ns.path('StatefulSet', workload),
      place({ metadata: { annotations: { [KEY]: `${round}` } } }),
      {
        manager: 'scanner',
        token,
      },
    ),
});

export const WRITERS = [
  { id: 'metadata', ...script('a script, on the object', (patch) => patch) },
  { id: 'template', ...script('a script, in the template', (template) => ({ spec: { template } })) },
  {
    id: 'reloader',
    name: 'Reloader',
    program: 'manager',
    keys: ['reloader.stakater.com/last-reloaded-from'],
    launch: (kubeconfig) => ({ args: ['--reload-strategy=annotations'], env: { KUBECONFIG: kubeconfig } }),
    prepare: (ns) => ns.create({ kind: 'ConfigMap', metadata: { name: 'settings' } }),
    write: ({ ns }, round) => ns.patch('ConfigMap', 'settings', { data: { round: `${round}` } }),
  },
  {
    id: 'kappnav',
    name: 'kAppNav',
    program: 'controller',
    keys: Object.keys(KAPPNAV),
    async launch(kubeconfig, home) {
      const data = { 'status-unknown': 'Unknown', 'app-status-precedence': '["Unknown", "Normal"]' };
      await home.create({ kind: 'ConfigMap', metadata: { name: 'kappnav-config' }, data });
      await serve(9080, () => ({ value: 'Normal', flyover: 'fine', 'flyover.nls': '' }));
      return {
        args: [`-kubeconfig=${kubeconfig}`, '-apiURL=http://127.0.0.1:9080'],
        env: { KAPPNAV_CONFIG_NAMESPACE: 'operators' },
      };
    },
    // From here on it writes by itself, although the Application selects something else.
    write: async ({ ns }) =>
      (await ns.get('Application', 'web')) ?? ns.create(application('web', { app: 'web' })),
  },
];
