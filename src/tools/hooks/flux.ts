import { escapeRegExp } from 'es-toolkit';
import { keyPointer } from '../../objects/keys.ts';
import { jsonPointer, textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { findAnnotation, keysAt, type Annotation, type Subject } from '../../objects/subject.ts';
import { queryFor, type Change, type ResourceQuery } from '../change.ts';
import { listAt, type Case, type Remedy } from '../fixes.ts';
import { nameIn } from '../format.ts';
import type { Hook } from '../hook.ts';

const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io';
const HELM = 'helm.toolkit.fluxcd.io';

/** The resource that deploys an object, and where it lists the fields to ignore. */
interface Source {
  readonly group: string;
  readonly kind: string;
  readonly rules: readonly string[];
  readonly where: string;
}

const KUSTOMIZATION: Source = {
  group: KUSTOMIZE,
  kind: 'Kustomization',
  rules: ['spec', 'ignore'],
  where: 'spec.ignore of the Kustomization (kustomize-controller 1.9.0 and later)',
};
const HELM_RELEASE: Source = {
  group: HELM,
  kind: 'HelmRelease',
  rules: ['spec', 'driftDetection', 'ignore'],
  where: 'spec.driftDetection.ignore of the HelmRelease',
};

function sourceOf({ labels, namespace }: Subject, { group, kind }: Source): ResourceQuery {
  return {
    group,
    kind,
    name: nameIn(labels, `${group}/name`),
    namespace: nameIn(labels, `${group}/namespace`) ?? namespace,
  };
}

function ignoreRule(subject: Subject, source: Source, pointer: string): Change {
  // Flux reads these fields as regular expressions.
  const target = {
    kind: subject.type.kind,
    name: escapeRegExp(subject.name),
    namespace: subject.namespace || undefined,
  };
  return {
    target: sourceOf(subject, source),
    edits: [{ path: source.rules, operation: 'list', entry: { paths: [pointer], target } }],
  };
}

/** A rule with a selector or a version, or with an expression that is more than names and dots, counts for nothing. */
function isIgnored(subject: Subject, key: Annotation, source: Source, resource?: KubeObject): boolean {
  const { type, name, namespace } = subject;
  const actual: Record<string, string> = { group: type.group, kind: type.kind, name, namespace };
  const pointer = keyPointer(type.kind, key);
  const isTarget = ([field, wanted]: [string, unknown]): boolean =>
    field in actual && ['.*', '', actual[field], escapeRegExp(actual[field] ?? '')].includes(String(wanted));
  return [valueAt(resource, source.rules) ?? []]
    .flat()
    .some(
      (rule) =>
        Object.entries(valueAt(rule, ['target']) ?? {}).every(isTarget) &&
        listAt(rule as KubeObject, ['paths']).some((path) => `${pointer}/`.startsWith(`${path}/`)),
    );
}

/** What both controllers do alike. */
function hookFor(source: Source): Hook {
  return {
    reads: (subject) => [sourceOf(subject, source)].filter(({ name }) => name !== undefined),
    pathRemedy(subject, path) {
      // A selector's keys come and go together.
      const whole = path[1] === 'selector' ? path.slice(0, 2) : path;
      // A pointer names a list's item by its place, which would become another item's.
      const isPlain = whole.every((step) => typeof step === 'string');
      return {
        text: `Add the field to ${source.where}.`,
        change: isPlain ? ignoreRule(subject, source, jsonPointer(...whole)) : undefined,
      };
    },
  };
}

function keyRemedy({ subject, annotation }: Case, source: Source, origin: string): Remedy {
  return {
    text: `Flux tolerates an added key. If it overwrites one from ${origin}, add it to ${source.where}.`,
    change: ignoreRule(subject, source, keyPointer(subject.type.kind, annotation)),
  };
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

function isFromKubectl({ writers }: Annotation): boolean {
  return writers.some((writer) => writer.startsWith('kubectl'));
}

export const fluxKustomize: Hook = {
  ...hookFor(KUSTOMIZATION),

  exception(subject, annotation, [kustomization]) {
    if (isLeftAlone(subject)) return 'ignores';
    // Flux takes over the fields that kubectl wrote, and its next apply drops them, unless it is told not to.
    if (isFromKubectl(annotation) && !switched(subject, 'ssa', 'merge'))
      return annotation.location === 'template' ? 'restarts' : 'strips';
    return isIgnored(subject, annotation, KUSTOMIZATION, kustomization) ? 'ignores' : undefined;
  },

  remedy(of) {
    const { subject, annotation } = of;
    if (isLeftAlone(subject)) return undefined;
    // A key that someone overwrites is never absent, so one that is gone was added, and Flux took it over.
    const isGone = annotation.writers.length === 0 && !keysAt(subject, annotation).has(annotation.key);
    if (!isFromKubectl(annotation) && !isGone) return keyRemedy(of, KUSTOMIZATION, 'Git');
    const merge: Change = {
      target: queryFor(subject),
      edits: [
        { path: ['metadata', 'annotations', `${KUSTOMIZE}/ssa`], operation: 'declare', entry: 'merge' },
      ],
      reach: 'every other field that kubectl writes on this object',
      manager: 'flux-client-side-apply',
    };
    return {
      text: `Flux drops what kubectl adds. Put the key in Git, write it with --field-manager=flux-client-side-apply, or make Flux keep all such fields on this object with the annotation ${KUSTOMIZE}/ssa: merge.`,
      // Another value is the user's choice, and comes from Git.
      change: switched(subject, 'ssa', 'override') ? undefined : merge,
    };
  },
};

/** Without drift detection, helm-controller looks at an object only when it upgrades the release. */
function correctsNoDrift(subject: Subject, release: KubeObject | undefined): boolean {
  const key = `${HELM}/driftDetection`;
  const mode = textAt(release, ['spec', 'driftDetection', 'mode']) ?? 'disabled';
  return (
    (release !== undefined && mode === 'disabled') ||
    [subject.labels[key], findAnnotation(subject, key)?.value].includes('disabled')
  );
}

export const fluxHelm: Hook = {
  ...hookFor(HELM_RELEASE),

  exception: (subject, key, [release]) =>
    isIgnored(subject, key, HELM_RELEASE, release) || (key.declared && correctsNoDrift(subject, release))
      ? 'ignores'
      : undefined,

  remedy: (of) =>
    correctsNoDrift(of.subject, of.resources?.[0])
      ? { text: 'Drift detection is off, so Flux leaves the key alone between upgrades.', does: 'nothing' }
      : keyRemedy(of, HELM_RELEASE, 'the chart'),
};
