import { findAnnotation, type Key, type Subject } from '../../objects/subject.ts';
import { textAt, valueAt, type KubeObject } from '../../objects/objects.ts';
import { keyPointer } from '../commands.ts';
import { listAt, type Remedy, type ResourceQuery } from '../fixes.ts';
import type { Hook } from '../hook.ts';
import { nameIn } from '../format.ts';

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const TRACKING_LABEL = 'app.kubernetes.io/instance';
export const INSTANCE_LABEL = 'argocd.argoproj.io/instance';
export const COMPARE_OPTIONS = 'argocd.argoproj.io/compare-options';
export const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
export const USUAL_NAMESPACE = 'argocd';
export const APPLICATIONS: ResourceQuery = { group: 'argoproj.io', kind: 'Application' };

export interface Tracking {
  readonly application: string;
  readonly applicationNamespace: string;
  /** Argo CD disregards an id that was copied from another object. */
  readonly namesThisObject: boolean;
}

export function trackingOf(subject: Subject): Tracking | undefined {
  const id = findAnnotation(subject, TRACKING_ID)?.value ?? '';
  const [, applicationNamespace = USUAL_NAMESPACE, application, group, kind, namespace, name] =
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

export function applicationName(subject: Subject): string | undefined {
  const { labels } = subject;
  return trackingOf(subject)?.application ?? nameIn(labels, INSTANCE_LABEL) ?? nameIn(labels, TRACKING_LABEL);
}

/** Whether an entry of ignoreDifferences covers the key. Its jq expressions are only searched for the key's name. */
function ignores(entry: unknown, subject: Subject, key: Key): boolean {
  const list = (field: string): string[] => [valueAt(entry, [field]) ?? []].flat().map(String);
  const fits = (field: string, actual: string): boolean =>
    [undefined, '*', actual].includes(textAt(entry, [field]));
  // An entry without a group is for the core group.
  const group = textAt(entry, ['group']) ?? '';
  return (
    ['*', subject.type.group].includes(group) &&
    fits('kind', subject.type.kind) &&
    fits('name', subject.name) &&
    fits('namespace', subject.namespace) &&
    (list('jsonPointers').some((pointer) => `${keyPointer(subject, key)}/`.startsWith(`${pointer}/`)) ||
      list('jqPathExpressions').some((expression) => expression.includes(JSON.stringify(key.key))) ||
      list('managedFieldsManagers').some((manager) => key.writers.includes(manager)))
  );
}

export const argoCd: Hook = {
  identifies: (subject) => trackingOf(subject)?.namesThisObject,

  reads(subject) {
    const name = applicationName(subject);
    return name ? [{ ...APPLICATIONS, name }] : [];
  },

  exception(subject, key, [application]) {
    const entries = [valueAt(application, ['spec', 'ignoreDifferences']) ?? []].flat();
    if (entries.some((entry) => ignores(entry, subject, key))) return 'ignores';
    const options = [
      ...(findAnnotation(subject, SYNC_OPTIONS)?.value?.split(',') ?? []),
      ...listAt(application, ['spec', 'syncPolicy', 'syncOptions']),
    ];
    return options.some((option) => option.trim() === 'Replace=true') ? 'drops' : undefined;
  },

  remedy: ({ subject, annotation, resources }) => ({
    text: 'Argo CD tolerates an added key. If it overwrites one from Git, add it to ignoreDifferences, in Git too. A sync still resets it unless RespectIgnoreDifferences=true is set.',
    ...ignoreDifference(subject, { jsonPointers: [keyPointer(subject, annotation)] }, resources),
  }),

  pathRemedy: (subject, jqPath) => ({
    text: "Add the field to the Application's ignoreDifferences, in Git too, and set the sync option RespectIgnoreDifferences=true.",
    ...ignoreDifference(subject, { jqPathExpressions: [jqPath] }),
  }),
};

/** Adds an entry to the ignoreDifferences of the object's Application. */
function ignoreDifference(
  subject: Subject,
  field: { jsonPointers: string[] } | { jqPathExpressions: string[] },
  resources?: readonly KubeObject[],
): Pick<Remedy, 'change' | 'snippet'> {
  const { type, name, namespace } = subject;
  const application = applicationName(subject);
  const home =
    resources?.[0]?.metadata.namespace ?? trackingOf(subject)?.applicationNamespace ?? USUAL_NAMESPACE;
  const entry = {
    group: type.group || undefined,
    ...field,
    kind: type.kind,
    name,
    namespace: namespace || undefined,
  };
  if (!application) return { snippet: `ignoreDifferences:\n  - ${JSON.stringify(entry)}` };
  const target = { object: `applications.argoproj.io/${application}`, namespace: home };
  return { change: { target, path: ['spec', 'ignoreDifferences'], operation: 'list', entry } };
}
