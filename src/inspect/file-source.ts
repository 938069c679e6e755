import { kindOf, parseSpelling, spells } from '../policy/kinds.ts';
import { toApplication } from '../policy/membership.ts';
import { groupOf } from '../policy/objects.ts';
import { needsApplications, type Policy } from '../policy/policy.ts';
import { toSubject } from '../policy/subject.ts';
import { count } from '../text/phrases.ts';
import { GuardRecords } from './guard-records.ts';
import { isApplication, readSavedObjects, type SavedObject } from './saved-objects.ts';
import { groupByNamespace, type Source } from './source.ts';

export interface FileSelection {
  /** Keeps only this namespace, and gives it to objects that name none. */
  readonly namespace?: string;
  readonly kinds?: readonly string[];
  readonly name?: string;
}

export async function fileSource(
  paths: readonly string[],
  selection: FileSelection,
  policy: Policy,
): Promise<Source> {
  const notes = new Set<string>();
  const objects = await readSavedObjects(paths, notes);
  const { namespace, name } = selection;
  for (const { metadata } of objects) metadata.namespace ??= namespace;

  const spellings = selection.kinds?.map(parseSpelling);
  const subjects = objects
    .filter(
      ({ metadata }) =>
        metadata.namespace === (namespace ?? metadata.namespace) && metadata.name === (name ?? metadata.name),
    )
    .map((object) => toSubject(kindOf(groupOf(object.apiVersion), object.kind), object))
    .filter(({ type }) => spellings?.some((spelling) => spells(spelling, type)) ?? true);

  const saved = objects.filter((object) => isApplication(object));
  const everyApplication = saved.map(toApplication);
  const byNamespace = new Map(
    [...groupByNamespace(saved)].map(([key, group]) => [key, group.map(toApplication)]),
  );
  const records = new GuardRecords(
    objects.filter(({ kind }) => kind === 'ConfigMap'),
    notes,
  );
  const identity = (space: string | undefined, group: string, kind: string, called: string): string =>
    [space ?? '', group, kind, called].join('/');
  const index = new Map<string, SavedObject>(
    objects.map((each) => [
      identity(each.metadata.namespace, groupOf(each.apiVersion), each.kind, each.metadata.name),
      each,
    ]),
  );
  const argoNames = new Set(
    objects.filter((object) => isApplication(object, 'argoproj.io')).map(({ metadata }) => metadata.name),
  );

  const unattributed = subjects.filter(
    ({ hasManagedFields, annotations }) => !hasManagedFields && annotations.length > 0,
  );
  if (subjects.length === 0) notes.add('The input holds no objects to look at.');
  if (unattributed.length > 0) {
    notes.add(
      `No managedFields on ${count(unattributed.length, 'annotated object')}, so writers are unknown. Save objects with "kubectl get -o yaml --show-managed-fields".`,
    );
  }
  const scopedKeys = policy.rules.filter(({ outside }) => outside === 'applications').map(({ keys }) => keys);
  const matters = subjects.some(({ annotations }) =>
    annotations.some(({ key }) => scopedKeys.some((keys) => keys.matches(key))),
  );
  if (saved.length === 0 && needsApplications(policy) && matters) {
    notes.add(
      'The input holds no Application, so no object counts as a member of one. Save "applications.app.k8s.io" too.',
    );
  }

  return {
    subjects,
    notes,
    journals: records.journals,
    circumstances: (subject) => ({
      ...records.of(subject),
      // A manifest without a namespace could be applied anywhere.
      applications: subject.namespace
        ? [...(byNamespace.get(subject.namespace) ?? []), ...(byNamespace.get('') ?? [])]
        : everyApplication,
    }),
    owningResource(subject, { apiVersion, kind, name: owner }) {
      const resource = index.get(identity(subject.namespace, groupOf(apiVersion), kind, owner));
      if (!resource)
        notes.add(`${kind}/${owner} is not in the input, so its stale keys cannot be found. Save it too.`);
      return Promise.resolve(resource);
    },
    argoApplicationNames: () => Promise.resolve(argoNames),
  };
}
