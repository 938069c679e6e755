/** Deployers that are configured outside the cluster, so their remedy is a snippet for a file. */
import { escapeRegExp } from 'es-toolkit';
import { keyPointer, mapPath } from '../../objects/keys.ts';
import { mainManagers, type Subject } from '../../objects/subject.ts';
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
      jsonPointers: [keyPointer(type.kind, annotation)],
    };
    return {
      text: 'Fleet tolerates an added key. If it overwrites one from Git, add it to diff.comparePatches in fleet.yaml.',
      snippet: { head: 'diff:\n  comparePatches:\n', items: [`    - ${JSON.stringify(patch)}`] },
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
      text: "Add a rule that copies the key to rebaseRules in the application's kapp Config.",
      snippet: { head: 'rebaseRules:\n', items: [`  - ${JSON.stringify(rule)}`] },
    };
  },
};

export const pulumi: Hook = {
  remedy({ subject, annotation }) {
    const property = `${mapPath(subject.type.kind, annotation).join('.')}[${JSON.stringify(annotation.key)}]`;
    return {
      text: "Pulumi tolerates an added key. If it overwrites one from the program, add it to ignoreChanges in the resource's options.",
      snippet: { head: 'ignoreChanges: [', items: [JSON.stringify(property)], separator: ', ', tail: ']' },
    };
  },
};

/** A quoted string in which HCL sees no template. */
function hclString(text: string): string {
  return JSON.stringify(text).replace(/([$%])\{/g, '$1$1{');
}

export const terraformManifest: Hook = {
  identifies: (subject) =>
    subject.appliers.includes('Terraform') && mainManagers(subject).includes('Terraform'),
  remedy({ subject, annotation }) {
    if (annotation.location === 'metadata') return undefined;
    // A list that is set replaces the default, which is the first two.
    const fields = [
      'metadata.annotations',
      'metadata.labels',
      mapPath(subject.type.kind, annotation).join('.'),
    ];
    return {
      text: 'Add the map to computed_fields of the kubernetes_manifest resource.',
      snippet: { head: 'computed_fields = [', items: fields.map(hclString), separator: ', ', tail: ']' },
    };
  },
};

export const terraform: Hook = {
  remedy({ subject, annotation }) {
    const { key, location, label } = annotation;
    const map = label ? 'labels' : 'annotations';
    if (location === 'metadata') {
      return {
        text: `Add the key to ignore_${map} in the block of the kubernetes provider, or to the resource's lifecycle.ignore_changes.`,
        snippet: {
          head: `ignore_${map} = [\n`,
          items: [`  ${hclString(`^${escapeRegExp(key)}$`)},`],
          tail: '\n]',
        },
      };
    }
    const job = subject.type.kind === 'CronJob' ? 'spec[0].job_template[0].' : '';
    return {
      text: "Add the key to the resource's lifecycle.ignore_changes.",
      snippet: {
        head: 'lifecycle {\n  ignore_changes = [\n',
        items: [`    ${job}spec[0].template[0].metadata[0].${map}[${hclString(key)}],`],
        tail: '\n  ]\n}',
      },
    };
  },
};
