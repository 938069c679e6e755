import { eventually, KAPPNAV, statefulSet } from '../support/index.ts';

export const STATUS = 'kappnav.status.value';
export const STATE = 'annotation-guard-state';
export const CONTROL = 'annotation-guard-control';

export const isClean = (ns, name) => async () => !(STATUS in (await ns.annotations('StatefulSet', name)));

export async function pollute(ns, name, annotations = KAPPNAV) {
  if (!(await ns.get('StatefulSet', name))) await ns.create(statefulSet(name), 'operator');
  await ns.annotate('StatefulSet', name, annotations, 'controller');
}

export async function polluteUntilRemoved(ns, name, annotations = KAPPNAV) {
  await pollute(ns, name, annotations);
  await eventually(isClean(ns, name));
}

export function configMap(name, data) {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data };
}

export async function history(ns, ...args) {
  return JSON.parse((await ns.cli(['history', '-o', 'json', ...args])).stdout);
}
