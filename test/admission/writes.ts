import { expect } from 'vitest';
import { jsonPointer } from '../../src/objects/objects.ts';
import { bodyOrFail, waitFor } from '../support/index.ts';

export const STS = 'StatefulSet';
export const OWNER = 'db-operator';
export const STRANGER = 'stranger';
export const STATUS = 'kappnav.status.value';
export const APPLY = 'application/apply-patch+yaml';

/** The object with `changes`, a merge patch without deletions. */
function merged(object, changes) {
  if (typeof changes !== 'object' || Array.isArray(changes)) return changes;
  const fields = Object.entries(changes).map(([field, value]) => [field, merged(object?.[field], value)]);
  return { ...object, ...Object.fromEntries(fields) };
}

function additions(object, changes, path = []) {
  return Object.entries(changes).flatMap(([field, value]) =>
    typeof object[field] === 'object'
      ? additions(object[field], value, [...path, field])
      : { op: 'add', path: jsonPointer(...path, field), value },
  );
}

const ENCODINGS = {
  PUT: (object, changes) => ['PUT', merged(object, changes)],
  'merge patch': (_object, changes) => ['PATCH', changes],
  'strategic merge patch': (_object, changes) => ['PATCH', changes, 'application/strategic-merge-patch+json'],
  'JSON Patch': (object, changes) => ['PATCH', additions(object, changes), 'application/json-patch+json'],
  apply: ({ apiVersion, kind, metadata: { name } }, changes) => [
    'PATCH',
    merged({ apiVersion, kind, metadata: { name } }, changes),
    APPLY,
  ],
};

export const FORMS = Object.keys(ENCODINGS);

/** Sends `changes` to an object as last read, in one of the forms that the API server takes. */
export function send(
  ns,
  object,
  changes,
  { form = 'merge patch', status = false, dryRun = false, ...as } = {},
) {
  const [method, body, contentType] = ENCODINGS[form](object, changes);
  const query = new URLSearchParams({
    ...(form === 'apply' && { force: 'true' }),
    ...(dryRun && { dryRun: 'All' }),
  });
  const path = `${ns.path(object.kind, object.metadata.name)}${status ? '/status' : ''}?${query}`;
  return ns.plane.api(method, path, body, { contentType, manager: STRANGER, ...as });
}

export const annotating = (annotations) => ({ metadata: { annotations } });
export const inTemplate = (annotations) => ({ spec: { template: annotating(annotations) } });

/** The write succeeds, nothing is stored, and the first event that a watcher sees is that of a later write. */
export async function expectNoOp(ns, { kind, metadata: { name } }, write) {
  const before = await ns.get(kind, name);
  const events = [];
  const selected = `${ns.path(kind)}?fieldSelector=metadata.name=${name}`;
  const stop = await ns.plane.watch(selected, before.metadata.resourceVersion, (event) => events.push(event));
  try {
    const answer = await write(before);
    expect(bodyOrFail(answer)).toEqual(before);
    expect(answer.headers.warning).toContain('annotation-guard');
    expect(await ns.get(kind, name)).toEqual(before);

    const labels = { after: before.metadata.resourceVersion };
    const later = await ns.patch(kind, name, { metadata: { labels } }, 'later');
    const first = await waitFor(() => events[0]);
    expect(first.object.metadata.resourceVersion).toBe(later.metadata.resourceVersion);
    return answer;
  } finally {
    stop();
  }
}

export function dropManagedFields(ns, { kind, metadata }) {
  return ns.patch(kind, metadata.name, { metadata: { managedFields: [{}] } });
}

/** The managers whose entries mention a field of this name. */
export function holders({ metadata }, field) {
  return (metadata.managedFields ?? [])
    .filter(({ fieldsV1 }) => JSON.stringify(fieldsV1).includes(`"f:${field}"`))
    .map(({ manager }) => manager);
}

/** A ServiceAccount that may do anything in the namespace. */
export async function serviceAccount(ns, name) {
  await ns.create({ kind: 'ServiceAccount', metadata: { name } });
  await ns.create({
    kind: 'RoleBinding',
    metadata: { name },
    roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name }],
  });
  const request = await ns.plane.api('POST', `${ns.path('ServiceAccount', name)}/token`, { spec: {} });
  const { token } = bodyOrFail(request).status;
  await waitFor(async () => (await ns.plane.api('GET', ns.path(STS), undefined, { token })).status === 200);
  return { token, user: `system:serviceaccount:${ns.name}:${name}` };
}
