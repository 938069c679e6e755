import { escapeRegExp } from 'es-toolkit';
import { findAnnotation, type Annotation, type Subject } from '../../objects/subject.ts';
import { keyPointer, kubectl, targetOf } from '../commands.ts';
import type { Target, Case, Change } from '../fixes.ts';
import type { Hook } from '../hook.ts';
import { nameIn } from '../format.ts';

const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io';
const HELM = 'helm.toolkit.fluxcd.io';

function source({ labels, namespace }: Subject, group: string, plural: string): Target {
  return {
    object: `${plural}.${group}/${nameIn(labels, `${group}/name`) ?? 'NAME'}`,
    namespace: nameIn(labels, `${group}/namespace`) ?? namespace,
  };
}

function ignoreRule({ subject, annotation }: Case, target: Target, path: string[]): Change {
  const entry = {
    paths: [keyPointer(subject, annotation)],
    // Flux reads these fields as regular expressions.
    target: {
      kind: subject.type.kind,
      name: escapeRegExp(subject.name),
      namespace: subject.namespace || undefined,
    },
  };
  return { target, path, operation: 'list', entry };
}

/** Flux reads its switches from a label or an annotation, in any letter case. */
function switched(subject: Subject, name: string, ...values: string[]): boolean {
  const key = `${KUSTOMIZE}/${name}`;
  return [subject.labels[key], findAnnotation(subject, key)?.value].some((value = '') =>
    values.includes(value.toLowerCase()),
  );
}

/** Flux does not apply such an object again, so it resets no key either. */
function isLeftAlone(subject: Subject): boolean {
  return switched(subject, 'ssa', 'ignore', 'ifnotpresent') || switched(subject, 'reconcile', 'disabled');
}

/** Flux takes over the fields that kubectl wrote, and its next apply drops them, unless it is told not to. */
function takesOver(subject: Subject, { writers }: Annotation): boolean {
  if (switched(subject, 'ssa', 'merge') || isLeftAlone(subject)) return false;
  return writers.some((writer) => writer.startsWith('kubectl'));
}

export const fluxKustomize: Hook = {
  exception(subject, annotation) {
    if (isLeftAlone(subject)) return 'ignores';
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
      change: ignoreRule(of, source(of.subject, KUSTOMIZE, 'kustomizations'), ['spec', 'ignore']),
    };
  },
};

export const fluxHelm: Hook = {
  remedy: (of) => ({
    text: "Flux tolerates an added key. If it overwrites one from the chart and drift detection is on, add it to the HelmRelease's ignore rules, in Git too.",
    change: ignoreRule(of, source(of.subject, HELM, 'helmreleases'), ['spec', 'driftDetection', 'ignore']),
  }),
};
