import { escapeRegExp } from 'es-toolkit';
import { findAnnotation, type Annotation, type Subject } from '../../objects/subject.ts';
import { KEEPS } from './reactions.ts';
import { appendCommand, keyPointer, kubectl, targetOf, type Target } from './kubectl.ts';
import type { Case, Profile } from './owner.ts';

const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io';
const HELM = 'helm.toolkit.fluxcd.io';

function source({ labels, namespace }: Subject, group: string, plural: string): Target {
  return {
    object: `${plural}.${group}/${labels[`${group}/name`] ?? 'NAME'}`,
    namespace: labels[`${group}/namespace`] ?? namespace,
  };
}

function ignoreRule({ subject, annotation }: Case): object {
  return {
    paths: [keyPointer(subject, annotation)],
    // Flux reads these fields as regular expressions.
    target: {
      kind: subject.type.kind,
      name: escapeRegExp(subject.name),
      namespace: subject.namespace || undefined,
    },
  };
}

/** Flux reads its switches from a label or an annotation, in any letter case. */
function switched(subject: Subject, name: string, ...values: string[]): boolean {
  const key = `${KUSTOMIZE}/${name}`;
  return [subject.labels[key], findAnnotation(subject, key)?.value].some((value = '') =>
    values.includes(value.toLowerCase()),
  );
}

/** Flux takes over the fields that kubectl wrote, and its next apply drops them, unless it is told not to. */
function takesOver(subject: Subject, { writers }: Annotation): boolean {
  if (switched(subject, 'ssa', 'merge', 'ignore') || switched(subject, 'reconcile', 'disabled')) return false;
  return writers.some((writer) => writer.startsWith('kubectl'));
}

export const fluxKustomize: Profile = {
  id: 'flux-kustomize',
  name: "Flux's kustomize-controller",
  runWith: '1.9.4',
  marks: { labels: [`${KUSTOMIZE}/name`], managers: ['kustomize-controller'] },
  workloads: KEEPS,
  note: 'It strips what a `kubectl*` manager wrote, which rolls the pods if that is in the template.',

  exception(subject, annotation) {
    if (!takesOver(subject, annotation)) return undefined;
    return annotation.location === 'template' ? 'restarts' : 'strips';
  },

  remedy(of) {
    if (takesOver(of.subject, of.annotation)) {
      return {
        text: 'Flux drops what kubectl adds. Put the key in Git, write it with --field-manager=flux-client-side-apply, or make Flux keep all such fields on this object.',
        commands: kubectl(
          'annotate',
          targetOf(of.subject),
          '--overwrite',
          '--field-manager=flux-client-side-apply',
          `${KUSTOMIZE}/ssa=merge`,
        ),
      };
    }
    return {
      text: "Flux tolerates an added key. If it overwrites one from Git, add it to the Kustomization's ignore rules (kustomize-controller 1.9.0 and later), in Git too.",
      commands: appendCommand(
        source(of.subject, KUSTOMIZE, 'kustomizations'),
        ['spec', 'ignore'],
        ignoreRule(of),
      ),
    };
  },
};

export const fluxHelm: Profile = {
  id: 'flux-helm',
  name: "Flux's helm-controller",
  marks: { labels: [`${HELM}/name`], managers: ['helm-controller'] },
  workloads: KEEPS,
  remedy: (of) => ({
    text: "Flux tolerates an added key. If it overwrites one from the chart and drift detection is on, add it to the HelmRelease's ignore rules, in Git too.",
    commands: appendCommand(
      source(of.subject, HELM, 'helmreleases'),
      ['spec', 'driftDetection', 'ignore'],
      ignoreRule(of),
    ),
  }),
};
