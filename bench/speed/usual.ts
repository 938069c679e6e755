// The usual way: client-node's informer and its typed patch.
import { readFileSync } from 'node:fs';
import {
  AppsV1Api,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from '@kubernetes/client-node';

const { kubeconfig, namespace, path, keys } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const config = new KubeConfig();
config.loadFromFile(kubeconfig);
const apps = config.makeApiClient(AppsV1Api);
const removal = Object.fromEntries(keys.map((key) => [key, null]));

// Each typed call opens a connection, so without a bound a sweep would run out of them.
const lanes = Array.from({ length: 16 }, () => Promise.resolve());
let turn = 0;

function clean({ metadata: { name, resourceVersion, annotations } }) {
  if (annotations?.[keys[0]] === undefined) return;
  const body = { metadata: { resourceVersion, annotations: removal } };
  const lane = turn++ % lanes.length;
  lanes[lane] = lanes[lane].then(() =>
    apps.patchNamespacedStatefulSet(
      { name, namespace, body },
      setHeaderOptions('Content-Type', PatchStrategy.MergePatch),
    ),
  );
}

const informer = makeInformer(config, path, () => apps.listNamespacedStatefulSet({ namespace }));
informer.on('add', clean);
informer.on('update', clean);
await informer.start();
