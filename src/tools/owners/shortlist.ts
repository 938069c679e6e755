import { groupOf } from '../../objects/objects.ts';
import type { Subject } from '../../objects/subject.ts';
import type { Owner } from './owner.ts';

/** Finds the owners that recognise an object, in their order. It runs for every version, so it asks only a few. */
export function recogniser(owners: readonly Owner[]): (subject: Subject) => Owner[] {
  const identifying = owners.filter((owner) => owner.identifies !== undefined);
  const byPrefix: { prefix: string; owner: Owner }[] = [];
  const byName = new Map<string, Owner[]>();
  for (const owner of owners) {
    const { references = [], labels = [], annotations = [], managers = [] } = owner.marks;
    for (const name of managers) if (name.endsWith('*')) byPrefix.push({ prefix: name.slice(0, -1), owner });
    for (const mark of [...references, ...labels, ...annotations, ...managers]) {
      const [name = ''] = mark.split('=');
      byName.set(name, [...(byName.get(name) ?? []), owner]);
    }
  }
  return (subject) => {
    const likely = identifying.filter((owner) => owner.identifies?.(subject));
    namesOn(subject).forEach((name) => byName.get(name)?.forEach((owner) => likely.push(owner)));
    byPrefix.forEach(({ prefix, owner }) => {
      if (subject.owners.some((manager) => manager.startsWith(prefix))) likely.push(owner);
    });
    return likely.length === 0
      ? likely
      : owners.filter((owner) => likely.includes(owner) && owner.recognises(subject));
  };
}

function namesOn({ labels, annotations, owners, ownerReferences }: Subject): string[] {
  const names = Object.keys(labels).concat(
    owners,
    annotations.map(({ key }) => key),
  );
  for (const { apiVersion, kind } of ownerReferences)
    names.push(groupOf(apiVersion), `${kind}.${groupOf(apiVersion)}`);
  return names;
}
