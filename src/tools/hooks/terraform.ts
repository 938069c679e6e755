import { escapeRegExp } from 'es-toolkit';
import { mapPath } from '../../objects/keys.ts';
import { mainManagers } from '../../objects/subject.ts';
import type { Hook } from '../hook.ts';

// The provider leaves these out of an object's own metadata by itself.
const INTERNAL_KEY = /^(?!app\.kubernetes\.io\/|service\.beta\.kubernetes\.io\/)([^/]+\.)?kubernetes\.io\//;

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
  exception: (_subject, { key, location }) =>
    location === 'metadata' && INTERNAL_KEY.test(key) ? 'keeps' : undefined,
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
