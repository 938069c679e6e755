/** Deployers that are configured outside the cluster, so their remedy is a snippet for a file. */
import { mapPath } from '../../objects/keys.ts';
import type { Subject } from '../../objects/subject.ts';
import { keyPointer } from '../commands.ts';
import type { Hook } from '../hook.ts';

/** Fleet writes a Namespace's keys only for `namespaceLabels` and `namespaceAnnotations`. */
function isFleetNamespace({ type, annotations, detail }: Subject): boolean {
  if (type.kind !== 'Namespace') return false;
  return [...annotations, ...(detail?.labels ?? [])].some(({ writers }) =>
    writers.some((writer) => /^fleet-?agent$/.test(writer)),
  );
}

export const fleet: Hook = {
  identifies: (subject) => isFleetNamespace(subject) || undefined,
  remedy({ subject, annotation }) {
    const { type, name, namespace } = subject;
    const patch = {
      apiVersion: type.group ? `${type.group}/v1` : 'v1',
      kind: type.kind,
      name,
      namespace,
      jsonPointers: [keyPointer(subject, annotation)],
    };
    return {
      text: 'Fleet tolerates an added key. If it overwrites one from Git, add this to fleet.yaml.',
      snippet: `diff:\n  comparePatches:\n    - ${JSON.stringify(patch)}`,
    };
  },
};

export const kapp: Hook = {
  remedy({ subject: { type, name, namespace }, annotation }) {
    const rule = {
      path: [...mapPath(type.kind, annotation), annotation.key],
      type: 'copy',
      sources: ['new', 'existing'],
      resourceMatchers: [{ kindNamespaceNameMatcher: { kind: type.kind, namespace, name } }],
    };
    return {
      text: "Add this rule to the application's kapp Config.",
      snippet: `rebaseRules:\n  - ${JSON.stringify(rule)}`,
    };
  },
};

export const pulumi: Hook = {
  remedy({ subject, annotation }) {
    const property = `${mapPath(subject.type.kind, annotation).join('.')}[${JSON.stringify(annotation.key)}]`;
    return {
      text: "Pulumi tolerates an added key. If it overwrites one from the program, add this to the resource's options.",
      snippet: `ignoreChanges: [${JSON.stringify(property)}]`,
    };
  },
};
