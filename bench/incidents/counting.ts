/** Counts from the server's watches and its audit log. No model and no guard is asked what it did. */
import { readFileSync } from 'node:fs';
import { follow } from '../../test/models/loop.ts';

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    {
      level: 'Metadata',
      verbs: ['create', 'update', 'patch', 'delete'],
      resources: [{ group: 'apps', resources: ['statefulsets'] }],
    },
  ],
};

/** Leaves out the last line, which the server may still be writing. */
export function auditLog({ plane }) {
  return readFileSync(plane.auditLogPath, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

function authorOf({ user, userAgent }, { owner }) {
  if (userAgent.startsWith('kube-controller-manager')) return undefined;
  if (user.username.endsWith(':annotation-guard')) return 'guard';
  return userAgent === owner.manager ? 'owner' : 'writer';
}

function writesTo(cell, entries) {
  const writes = { writer: 0, owner: 0, guard: 0 };
  for (const entry of entries) {
    const accepted = entry.responseStatus.code < 300 && !entry.requestURI.includes('dryRun');
    const author = accepted && entry.objectRef.name === cell.name && authorOf(entry, cell);
    if (author) writes[author]++;
  }
  return writes;
}

function holdsKey({ type, object }, { keys }) {
  const annotations = { ...object.metadata.annotations, ...object.spec.template.metadata.annotations };
  return type !== 'DELETED' && Object.keys(keys).some((key) => key in annotations);
}

/** Resolves with the function that ends the count, and returns it by StatefulSet. */
export async function startCounting(ns, cells) {
  const [events, revisions] = [[], []];
  const watches = await Promise.all([
    follow(ns, ns.path('StatefulSet'), (event) => events.push({ ...event, at: performance.now() })),
    follow(ns, `/apis/apps/v1/namespaces/${ns.name}/controllerrevisions`, (event) => revisions.push(event)),
  ]);
  const earlierEntries = auditLog(ns).length;
  const started = performance.now();

  return () => {
    const ended = performance.now();
    for (const { stop } of watches) stop();
    const entries = auditLog(ns)
      .slice(earlierEntries)
      .filter(({ objectRef }) => objectRef.namespace === ns.name);
    const countsOf = (cell) => {
      const own = events.filter(({ object }) => object.metadata.name === cell.name);
      const spells = own.map((event, index) =>
        holdsKey(event, cell.writer) ? (own[index + 1]?.at ?? ended) - event.at : 0,
      );
      return {
        recreations: own.filter(({ type }) => type === 'DELETED').length,
        revisions: revisions.filter(
          ({ type, object }) => type === 'ADDED' && object.metadata.labels.app === cell.name,
        ).length,
        writes: writesTo(cell, entries),
        events: own.length,
        present: spells.reduce((sum, spell) => sum + spell, 0) / (ended - started),
      };
    };
    return new Map(cells.map((cell) => [cell.name, countsOf(cell)]));
  };
}
