/** Searches an operator's CRD for the place that declares a key, where no entry names one. */
import { words } from 'es-toolkit';
import { mapOf } from '../../objects/diff.ts';
import { areKnownToDiffer } from '../../objects/masks.ts';
import { groupOf, valueAt, type KubeObject } from '../../objects/objects.ts';
import { isBuiltInGroup } from '../../objects/own-controllers.ts';
import { heldByMainOwner, keysAt, type Key, type Subject } from '../../objects/subject.ts';
import { shortList } from '../../text/phrases.ts';
import { findResource, type ResourceQuery } from '../../tools/change.ts';
import { declaring, owningResource, type Remedy } from '../../tools/fixes.ts';
import { MONITORING } from '../../tools/hooks/signs.ts';
import type { FixContext } from '../check.ts';
import { keysOf } from '../detail.ts';
import { ITEM, mapsIn, schemaOf } from './schema.ts';

const MOST_PARENTS = 4;
const OWN_ANNOTATIONS = ['metadata', 'annotations'];

/** What a field's name calls each kind of object. A name misleads at times, so these alone settle little. */
const KIND_WORDS: Record<string, RegExp> = {
  pods: /\bpods?\b(?! disruption)/,
  StatefulSet: /\b(stateful ?sets?|sts)\b/,
  Deployment: /\bdeployments?\b/,
  DaemonSet: /\bdaemon ?sets?\b/,
  Service: /\b(services?(?! (account|monitor))|svc|load ?balancer|expose)\b/,
  ServiceAccount: /\bservice account\b/,
  PersistentVolumeClaim: /\b(pvc|claims?|volumes?|storage|persistence)\b/,
  Ingress: /\b(ingress|route|gateway)\b/,
  ConfigMap: /\bconfig ?map\b/,
  Secret: /\bsecrets?\b/,
  PodDisruptionBudget: /\b(pdb|disruption)\b/,
  Job: /\bjobs?\b/,
  ServiceMonitor: MONITORING,
};
const WORKLOADS = ['StatefulSet', 'Deployment', 'DaemonSet'];
const FILLERS = /\b(spec|template|metadata|annotations|labels|additional|extra|custom|options|config)\b/g;

/** The resource from which another is made, and which would undo a change of that. */
export function generatorOf({ metadata }: KubeObject): ResourceQuery | undefined {
  const { namespace = '', ownerReferences = [] } = metadata;
  return customOwner({ namespace, ownerReferences });
}

export function customOwner(
  owned: Pick<Subject, 'namespace' | 'ownerReferences'>,
): ResourceQuery | undefined {
  return owningResource(owned).find(({ group }) => !isBuiltInGroup(group));
}

/** Follows generated resources up to the one that a person wrote. */
function topOf(start: ResourceQuery, resources: readonly KubeObject[] | undefined): ResourceQuery {
  let query = start;
  for (let step = 0; step < MOST_PARENTS; step++) {
    const resource = findResource(query, resources);
    query = (resource && generatorOf(resource)) ?? query;
  }
  return query;
}

export function searchedPlace(context: FixContext, key: Key, start = customOwner(context.subject)): Remedy {
  const { subject } = context;
  const what = `such ${key.label ? 'a label' : 'an annotation'} on ${key.location === 'template' ? 'its pods' : `this ${subject.type.kind}`}`;
  if (!start) return { text: `No setting is known that makes the owner keep ${what}.`, does: 'declines' };

  const { resources, definitions = [] } = context.surroundings?.() ?? {};
  const target = topOf(start, resources);
  const resource = findResource(target, resources);
  const schema = resource && schemaOf(resource, definitions);
  if (!resource || !schema) {
    const text = `If its value is fixed, look in the CRD of ${target.kind} for a field that declares ${what}. It may have none.`;
    return { text, does: 'declares', change: { target, edits: [] } };
  }

  const { certain, candidates } = placesIn(resource, schema, context, key);
  const name = `${target.kind}/${target.name}`;
  if (certain) {
    const reach = 'each other object to which the operator gives the keys of that field';
    const text = `If its value is fixed, declare the key under ${spell(certain)} of ${name}. That may roll the pods once.`;
    return { text, does: 'declares', change: { ...declaring(target, certain, key), restarts: true, reach } };
  }
  const mayCopy = !key.label && reaches(resource, OWN_ANNOTATIONS, subject, key) === undefined;
  const copying = mayCopy ? " Some operators copy the resource's own annotations." : '';
  if (candidates.length === 0)
    return { text: `The CRD of ${target.kind} has no field for ${what}.${copying}`, does: 'declines' };
  const risk = key.label
    ? ' An operator may copy a label into a selector, which cuts a Service off from its pods.'
    : '';
  return {
    text: `Nothing shows which field of ${name} declares ${what}, if any does. Candidates, to try on a test instance: ${shortList(candidates.map(spell))}.${copying}${risk}`,
    does: 'declares',
  };
}

function placesIn(
  resource: KubeObject,
  schema: unknown,
  context: FixContext,
  key: Key,
): { certain?: string[]; candidates: string[][] } {
  const { subject } = context;
  const map = key.label ? 'labels' : 'annotations';
  const inSpec = mapsIn(schema, map);
  // A resource's own labels are where operators most often take their selectors from.
  const places = key.label ? inSpec : [...inSpec, OWN_ANNOTATIONS];
  const shown = places.filter((path) => reaches(resource, path, subject, key));
  if (shown.length > 0)
    return {
      certain: shown.length === 1 && !shown[0]?.includes(ITEM) ? shown[0] : undefined,
      candidates: shown,
    };

  const kind = key.location === 'template' ? 'pods' : subject.type.kind;
  const named = (path: string[], each: string): boolean => KIND_WORDS[each]?.test(wordsOf(path)) ?? false;
  const forOthers = (path: string[]): boolean =>
    Object.keys(KIND_WORDS).some(
      // A workload's pods and claims are often described under its name.
      (other) => other !== kind && named(path, other) && !(named(path, kind) && WORKLOADS.includes(other)),
    );
  // A part that the resource leaves out, such as a proxy, has probably made no object.
  const isUnused = (path: string[]): boolean => path.length > 2 && !valueAt(resource, path.slice(0, 2));
  const rankOf = (path: string[]): number => (named(path, kind) ? 0 : isUnused(path) ? 2 : 1);
  const candidates = inSpec
    .filter((path) => reaches(resource, path, subject, key) === undefined && !forOthers(path))
    .sort((one, other) => rankOf(one) - rankOf(other) || one.length - other.length);

  const [only, another] = candidates;
  const isAlone = !context.surroundings?.()?.relatives.some(({ type }) => type.kind === subject.type.kind);
  const isPlain =
    only &&
    named(only, kind) &&
    wordsOf(only)
      .replace(KIND_WORDS[kind] ?? '', '')
      .replace(FILLERS, '')
      .trim() === '';
  // Only a label that is already there shows whether the operator copies such labels into a selector.
  return { certain: isPlain && !another && isAlone && !key.label ? only : undefined, candidates };
}

/** Whether the keys that a place already declares are on the object. Undefined if it declares none. */
export function reaches(
  resource: KubeObject,
  map: readonly string[],
  subject: Subject,
  key: Key,
): boolean | undefined {
  // A key that someone else wrote on the object shows nothing about the operator.
  const isOthers = (name: string): boolean =>
    name === key.key ||
    keysOf(subject).some(
      (each) =>
        each.key === name &&
        mapOf(each) === mapOf(key) &&
        each.writers.length > 0 &&
        !heldByMainOwner(subject, each),
    );
  const declared = entriesAt(resource, map).filter(
    ([name]) => !subject.tools.isManifestCopy(name) && !isOthers(name),
  );
  if (declared.length === 0) return undefined;
  const present = keysAt(subject, key);
  // A deployer writes some keys on all that it applies, each with a value of its own.
  return declared.some(
    ([name, value]) => present.has(name) && !areKnownToDiffer(String(value), present.get(name)),
  );
}

function entriesAt(node: unknown, [field, ...rest]: readonly string[]): [string, unknown][] {
  if (field === undefined) return Object.entries(node ?? {});
  const inner = field === ITEM ? [node].flat() : [valueAt(node, [field])];
  return inner.flatMap((each) => entriesAt(each, rest));
}

function wordsOf(path: readonly string[]): string {
  return words(path.map((field) => (field === ITEM ? 'item' : field)).join(' '))
    .join(' ')
    .toLowerCase()
    .replace(/(stateful set|deployment|daemon set) spec template/, 'pod');
}

function spell(path: readonly string[]): string {
  return path.join('.').replaceAll(`.${ITEM}`, ITEM);
}

export function isCustom({ apiVersion = '' }: KubeObject): boolean {
  return !isBuiltInGroup(groupOf(apiVersion));
}
