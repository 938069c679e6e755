import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { KAPPNAV, statefulSet } from '../support/index.ts';

/** A review of a polluting write, as the API server would send it. */
export function review(ns, fields = {}) {
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: 'review-1',
      operation: 'UPDATE',
      kind: { group: 'apps', version: 'v1', kind: 'StatefulSet' },
      namespace: ns.name,
      userInfo: { username: 'someone' },
      oldObject: statefulSet('db'),
      object: statefulSet('db', { annotations: KAPPNAV }),
      ...fields,
    },
  };
}

/** Calls the guard's webhook on a new connection. With `open`, the request's body never ends. */
export function post(guard, body, { open = false, ...options } = {}) {
  const ca = Buffer.from(guard.tls.caBundle, 'base64');
  const target = { host: '127.0.0.1', port: guard.webhookPort, path: '/mutate', method: 'POST' };
  return new Promise((resolve, reject) => {
    const sent = request({ ...target, ca, agent: false, ...options }, (response) => {
      text(response)
        .then((answer) => resolve({ status: response.statusCode, body: answer }), reject)
        .finally(() => sent.destroy());
    }).on('error', reject);
    sent.write(typeof body === 'string' ? body : JSON.stringify(body));
    if (!open) sent.end();
  });
}
