import { uniq } from 'es-toolkit';
import { Forbidden } from '../kube/errors.ts';
import {
  APPLICATION_GROUP,
  membership,
  selectsObject,
  toApplication,
  type Application,
} from '../policy/membership.ts';
import type { KubeObject } from '../objects/objects.ts';
import { applicationSources, type Policy } from '../policy/policy.ts';
import { COMPONENT_NAMESPACES } from '../tools/hooks/applications.ts';
import type { Annotation, Subject } from '../objects/subject.ts';
import { found, type Reader } from './reader.ts';

const APPLICATIONS = { group: APPLICATION_GROUP, kind: 'Application' };

/** Whether any key could get another verdict or action if its object were a member of an Application. */
export function dependsOnApplications({ annotations }: Subject, { rules, unlisted }: Policy): boolean {
  const depends = ({ key }: Annotation): boolean =>
    unlisted.outside === 'applications' ||
    rules.some(({ outside, keys }) => outside === 'applications' && keys.matches(key));
  return annotations.some(depends);
}

/** Those of every namespace where the user may read them, since any could select an object here. */
export async function readApplications(
  reader: Reader,
  namespace: string | undefined,
  policy: Policy,
): Promise<readonly KubeObject[] | Forbidden> {
  const all = await reader.list(APPLICATIONS);
  if (!(all instanceof Forbidden) || namespace === undefined) return all;
  const lists = await Promise.all(
    applicationSources(policy, namespace).map((each) => reader.list({ ...APPLICATIONS, namespace: each })),
  );
  return lists.find((list) => list instanceof Forbidden) ?? lists.flatMap((list) => found(list) ?? []);
}

/** The Applications that a command has found, told apart by whether the guard of a namespace reads them too. */
export class FoundApplications {
  private readonly all: Application[];
  /** By each namespace that they select objects in. */
  private readonly reaching = new Map<string, Application[]>();

  constructor(
    objects: readonly KubeObject[],
    private readonly policy: Policy,
  ) {
    this.all = objects.map(toApplication);
    for (const application of this.all) {
      for (const namespace of uniq([application.namespace, ...application.componentNamespaces])) {
        const group = this.reaching.get(namespace) ?? [];
        group.push(application);
        this.reaching.set(namespace, group);
      }
    }
  }

  /** Those that the guard would judge by. A manifest without a namespace could be applied anywhere. */
  readByGuard(namespace: string, policy = this.policy): Application[] {
    if (!namespace) return this.all;
    const sources = applicationSources(policy, namespace);
    const read = this.reaching.get(namespace)?.filter((each) => sources.includes(each.namespace));
    return [...(read ?? []), ...(this.reaching.get('') ?? [])];
  }

  /** A warning for each Application that selects one of these objects, and that the guard does not read. */
  warnings(subjects: readonly Subject[]): string[] {
    return subjects.flatMap((subject) => {
      const { namespace } = subject;
      const first = namespace && this.reaching.get(namespace)?.find((each) => selectsObject(each, subject));
      if (!first || !dependsOnApplications(subject, this.policy)) return [];
      if (membership(subject, 'applications', this.readByGuard(namespace)).inside) return [];
      return `The Application ${first.namespace}/${first.name} selects objects in "${namespace}" through ${COMPONENT_NAMESPACES}, but the guard does not read it, so it does not count them as members. Add "${first.namespace}" to "applicationNamespaces" in the configuration.`;
    });
  }
}
