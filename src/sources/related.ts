import { groupBy } from 'es-toolkit';
import type { ResourceQuery } from '../tools/fixes.ts';
import { groupOf, type KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';

/** Other objects that sharpen a diagnosis. One that cannot be read is left out, with a note. */
export interface Related {
  /** `consequence` opens the note about a refusal. */
  find(query: ResourceQuery, consequence?: string): Promise<readonly KubeObject[]>;
  /** The workload's ControllerRevisions or ReplicaSets. */
  revisions(subject: Subject, kind: string): Promise<readonly KubeObject[]>;
  events(subject: Subject): Promise<readonly KubeObject[]>;
}

/** Finds the revisions of a workload among those of many. */
export function revisionIndex(revisions: readonly KubeObject[]): (subject: Subject) => KubeObject[] {
  const byOwner = groupBy(revisions, ({ metadata }) => {
    const [owner] = metadata.ownerReferences ?? [];
    return [metadata.namespace ?? '', owner?.kind, owner?.name].join('/');
  });
  return ({ namespace, type, name }) => byOwner[[namespace, type.kind, name].join('/')] ?? [];
}

export function relatedAmong(objects: readonly KubeObject[]): Related {
  const typeOf = ({ apiVersion = '', kind }: KubeObject): string => `${groupOf(apiVersion)}/${kind}`;
  const byType = groupBy(objects, typeOf);
  const byName = groupBy(objects, (object) => `${typeOf(object)}/${object.metadata.name}`);
  const revisionsOf = revisionIndex([
    ...(byType['apps/ReplicaSet'] ?? []),
    ...(byType['apps/ControllerRevision'] ?? []),
  ]);
  return {
    find({ group, kind, namespace, name }) {
      const found = (name ? byName[`${group}/${kind}/${name}`] : byType[`${group}/${kind}`]) ?? [];
      return Promise.resolve(
        namespace ? found.filter(({ metadata }) => metadata.namespace === namespace) : found,
      );
    },
    revisions: (subject) => Promise.resolve(revisionsOf(subject)),
    events: () => Promise.resolve([]),
  };
}
