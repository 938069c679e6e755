/** Reads what the checks of a fix need. What may not be read is left out, and the fix then says that it needs it. */
import { groupBy, memoize, once, uniqBy } from 'es-toolkit';
import type { Surroundings } from '../diagnosis/check.ts';
import { readDetailedSubject } from '../diagnosis/detail.ts';
import { customOwner, generatorOf, isCustom } from '../diagnosis/fixes/places.ts';
import { kindOf, qualifiedKind, type Kind } from '../objects/kinds.ts';
import { groupOf, type KubeObject } from '../objects/objects.ts';
import type { Key, Subject } from '../objects/subject.ts';
import type { ResourceQuery } from '../tools/change.ts';
import type { TagTargets } from '../tools/fixes.ts';
import { mainOwnerOf } from '../tools/owners.ts';
import { toolsOf } from '../tools/tools.ts';
import type { Input } from './input.ts';
import { found, lookUp } from './reader.ts';

const SERVICES = kindOf('', 'Service');
// An ownerReference can name the object that holds it.
const MOST_RESOURCES = 50;
// Each key is compared with each of them.
const MOST_RELATIVES = 200;

export function surroundingsFinder(
  input: Input,
  targets: TagTargets,
): (subject: Subject, keys: readonly Key[]) => Promise<Surroundings> {
  const { reader } = input;
  const read = async (query: ResourceQuery): Promise<readonly KubeObject[]> =>
    found(await lookUp(reader, query)) ?? [];
  const relativesOf = relativeFinder(input, targets);

  return async (subject, keys) => {
    const owner = mainOwnerOf(subject);
    const settings: KubeObject[] = [];
    for (const query of owner?.reads(subject, targets) ?? []) settings.push(...(await read(query)));
    const owning = customOwner(subject);
    const resources = [...settings, ...(owning ? await read(owning) : [])];
    for (const resource of resources) {
      const generator = generatorOf(resource);
      if (generator && resources.length < MOST_RESOURCES) resources.push(...(await read(generator)));
    }

    const definitions: KubeObject[] = [];
    for (const { apiVersion = '', kind = '' } of uniqBy(resources.filter(isCustom), (each) => each.kind)) {
      const definition = found(await reader.definitionOf({ group: groupOf(apiVersion), kind }));
      if (definition) definitions.push(definition);
    }
    const kinds = keys.some(({ label }) => label) ? [subject.type, SERVICES] : [subject.type];
    const relatives: Subject[] = [];
    for (const kind of (owning ?? owner?.placeFor) ? uniqBy(kinds, qualifiedKind) : [])
      relatives.push(...(await relativesOf(subject, kind)));
    return { settings, resources, definitions, relatives };
  };
}

/** The other objects of a kind that the same resource gives rise to. */
function relativeFinder(
  input: Input,
  targets: TagTargets,
): (subject: Subject, kind: Kind) => Promise<Subject[]> {
  const originOf = (subject: Subject): string => {
    const owner = mainOwnerOf(subject);
    return JSON.stringify((owner?.placeFor ? owner.reads(subject, targets)[0] : customOwner(subject)) ?? '');
  };
  const placeOf = (kind: Kind, namespace: string): string => `${qualifiedKind(kind)}/${namespace}`;
  const atHand = once(() => groupBy(input.complete ?? [], ({ type, namespace }) => placeOf(type, namespace)));
  const listed = async (subject: Subject, kind: Kind): Promise<Subject[]> => {
    const query = {
      ...kind,
      namespace: subject.namespace,
      transient: true,
      metadataOnly: kind.kind === 'ConfigMap',
    };
    const objects = input.saved ? [] : (found(await input.reader.list(query)) ?? []);
    return objects.map((object) => readDetailedSubject(kind, object, toolsOf(subject)));
  };
  const families = memoize(
    async ([subject, kind]: [Subject, Kind]) =>
      groupBy(atHand()[placeOf(kind, subject.namespace)] ?? (await listed(subject, kind)), originOf),
    { getCacheKey: ([subject, kind]) => placeOf(kind, subject.namespace) },
  );
  return async (subject, kind) =>
    ((await families([subject, kind]))[originOf(subject)] ?? [])
      .slice(0, MOST_RELATIVES)
      .filter(({ type, name }) => name !== subject.name || type.kind !== subject.type.kind);
}
