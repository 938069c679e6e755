/** A model of the kubelet and of what runs in the pods. No container runs. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { follow } from '../../test/models/loop.ts';

function readyStatus({ spec }, podIP) {
  const startedAt = new Date().toISOString();
  return {
    phase: 'Running',
    podIP,
    podIPs: [{ ip: podIP }],
    conditions: ['Initialized', 'ContainersReady', 'Ready'].map((type) => ({ type, status: 'True' })),
    containerStatuses: spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: '',
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt } },
    })),
  };
}

export async function serve(port, answer) {
  const server = createServer(async (request, response) => {
    const body = await answer(request, await text(request));
    response.end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
  // Every address of the enclosure is a loopback address, and each pod has its own.
  await once(server.listen(port, '0.0.0.0'), 'listening');
}

/** Marks each pod Ready. `inPods` may give its `labels` and `status`, and the `port` on which it `answers`. */
export async function startKubelet(home, inPods = {}) {
  const pods = new Map();
  const deleted = [];
  let started = 0;
  await follow(home, '/api/v1/pods', async ({ type, object: pod }) => {
    const { namespace, name, uid } = pod.metadata;
    if (type === 'DELETED') return void (deleted.push(pod), pods.delete(pod.status.podIP));
    if (type !== 'ADDED') return;
    const address = `127.1.${Math.floor(++started / 250)}.${1 + (started % 250)}`;
    pods.set(address, { ...pod, address });
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const labels = inPods.labels?.(pod);
    if (labels)
      await home.plane.api('PATCH', path, { metadata: { uid, labels } }, { manager: inPods.manager });
    const status = inPods.status ?? readyStatus(pod, address);
    await home.plane.api('PATCH', `${path}/status`, { metadata: { uid }, status }, { manager: 'kubelet' });
  });
  if (inPods.answers)
    await serve(inPods.port, (request, body) =>
      inPods.answers({ request, body, pod: pods.get(request.socket.localAddress), pods: [...pods.values()] }),
    );

  /** How many pods of this workload have been deleted so far. */
  const podsLost = ({ metadata, spec }) =>
    deleted.filter(
      ({ metadata: { namespace, labels } }) =>
        namespace === metadata.namespace &&
        Object.entries(spec.selector.matchLabels).every(([key, value]) => labels[key] === value),
    ).length;
  const podsLostIn = ({ name }) => deleted.filter(({ metadata }) => metadata.namespace === name).length;
  return { podsLost, podsLostIn };
}
