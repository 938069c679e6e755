import { findAnnotation, type Subject } from '../policy/subject.ts';
import { annotationPointer, appendCommand } from './kubectl.ts';
import type { Owner } from './owner.ts';

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const TRACKING_LABEL = 'app.kubernetes.io/instance';

export interface Tracking {
  readonly application: string;
  readonly applicationNamespace: string;
  /** Argo CD disregards an id that was copied from another object. */
  readonly namesThisObject: boolean;
}

export function trackingOf(subject: Subject): Tracking | undefined {
  const id = findAnnotation(subject, TRACKING_ID)?.value ?? '';
  const [, applicationNamespace = 'argocd', application, group, kind, namespace, name] =
    /^(?:([^:_]+)_)?([^:]+):([^:/]*)\/([^:/]+):([^:/]*)\/(.+)$/.exec(id) ?? [];
  if (application === undefined) return undefined;
  const sameNamespace = subject.namespace === '' || namespace === subject.namespace;
  const sameKind = group === subject.type.group && kind === subject.type.kind;
  return {
    application,
    applicationNamespace,
    namesThisObject: sameKind && sameNamespace && name === subject.name,
  };
}

export const argoCd: Owner = {
  id: 'argocd',
  name: 'Argo CD',

  // The tracking label alone is weak evidence: charts and operators set it too.
  recognises: (subject) =>
    trackingOf(subject)?.namesThisObject ?? subject.owners.includes('argocd-controller'),

  reaction: () => 'keeps',

  remedy({ subject, annotation }) {
    const tracking = trackingOf(subject);
    const application = tracking?.application ?? subject.labels[TRACKING_LABEL] ?? 'APPLICATION';
    const { type, name, namespace } = subject;
    return {
      text: 'Argo CD tolerates an added key. If it overwrites one from Git, add it to ignoreDifferences, in Git too. A sync still resets it unless RespectIgnoreDifferences=true is set.',
      commands: appendCommand(
        {
          object: `applications.argoproj.io/${application}`,
          namespace: tracking?.applicationNamespace ?? 'argocd',
        },
        ['spec', 'ignoreDifferences'],
        {
          group: type.group,
          kind: type.kind,
          name,
          namespace,
          jsonPointers: [annotationPointer(subject, annotation)],
        },
      ),
    };
  },
};
