import { spells } from '../objects/kinds.ts';
import { textAt, valueAt, type KubeObject } from '../objects/objects.ts';
import { fromLabelSelector, selects, type Selector } from '../objects/selector.ts';
import type { Subject } from '../objects/subject.ts';
import { AUTO_CREATE_LABEL, COMPONENT_NAMESPACES } from '../tools/hooks/applications.ts';

export const APPLICATION_GROUP = 'app.k8s.io';

export interface Application {
  readonly name: string;
  /** Empty for a manifest that names none. */
  readonly namespace: string;
  /** The other namespaces in which it selects objects. */
  readonly componentNamespaces: readonly string[];
  readonly kinds: readonly string[];
  /** An absent selector matches nothing. */
  readonly selector?: Selector;
}

/** `unknown` while they cannot be read: the rules that need them then do nothing. */
export type Applications = readonly Application[] | 'unknown';

export type Scope = 'applications' | { readonly selector: Selector };

export type Membership = { inside: true; of: string } | { inside: false } | { inside: 'unknown' };

/** Old Application CRDs check nothing, so no shape is taken for granted. */
export function toApplication(object: KubeObject): Application {
  const kinds = valueAt(object, ['spec', 'componentKinds']);
  const selector = valueAt(object, ['spec', 'selector']);
  const { name, namespace = '', annotations } = object.metadata;
  // kAppNav splits the list at commas, and trims all but letters and digits from each name.
  const listed = textAt(annotations, [COMPONENT_NAMESPACES])?.match(/[a-z0-9]+(-+[a-z0-9]+)*/g);
  return {
    name,
    namespace,
    // A match would keep the whole annotation in memory.
    componentNamespaces: listed ? structuredClone([...listed]) : [],
    // Groups are ignored: real Applications carry wrong ones, such as "App", and kAppNav accepts them.
    kinds: [kinds ?? []].flat().map((each) => textAt(each, ['kind'])?.toLowerCase() ?? ''),
    selector: selector ? fromLabelSelector(selector) : undefined,
  };
}

export function membership(
  subject: Subject,
  scope: Scope | undefined,
  applications: Applications,
): Membership {
  if (scope === undefined) return { inside: false };
  if (scope !== 'applications') {
    return selects(scope.selector, subject.labels)
      ? { inside: true, of: "the rule's selector" }
      : { inside: false };
  }
  if (Object.hasOwn(subject.labels, AUTO_CREATE_LABEL))
    return { inside: true, of: `the label ${AUTO_CREATE_LABEL}` };
  if (applications === 'unknown') return { inside: 'unknown' };

  const application = applications.find((each) => selectsObject(each, subject));
  if (!application) return { inside: false };
  const { name, namespace } = application;
  const elsewhere = namespace && subject.namespace && namespace !== subject.namespace;
  return { inside: true, of: `Application ${elsewhere ? `${namespace}/` : ''}${name}` };
}

export function selectsObject(application: Application, subject: Subject): boolean {
  const { namespace, componentNamespaces, kinds, selector } = application;
  // A manifest without a namespace could be applied anywhere.
  const reaches = !namespace || !subject.namespace || namespace === subject.namespace;
  return (
    (reaches || componentNamespaces.includes(subject.namespace)) &&
    selector !== undefined &&
    selects(selector, subject.labels) &&
    kinds.some((name) => spells({ name }, subject.type))
  );
}
