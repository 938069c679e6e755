import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEPLOYERS, OPERATORS } from '../../src/tools/owners/registry.ts';
import { recogniser } from '../../src/tools/owners/shortlist.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { holding, objectWith, STATEFUL_SET } from '../policy/subjects.ts';

const OWNERS = [...OPERATORS, ...DEPLOYERS];
const some = (sort) =>
  fc.array(fc.constantFrom(...OWNERS.flatMap(({ marks }) => marks[sort] ?? [])), { maxLength: 2 });

function referenceFor(mark) {
  const [, kind = 'Thing', group] = /^(?:([A-Z]\w*)\.)?(.*)$/.exec(mark);
  return { apiVersion: `${group}/v1`, kind, name: 'db', uid: mark };
}

test('the shortlist finds the same owners as asking each of them', () => {
  const recognising = recogniser(OWNERS);
  const marks = [some('labels'), some('annotations'), some('managers'), some('references')];
  const property = fc.property(...marks, (labels, annotations, managers, references) => {
    const object = objectWith({
      labels: Object.fromEntries(labels.map((label) => `${label}=any`.split('='))),
      annotations: Object.fromEntries(annotations.map((key) => [key, 'any'])),
      entries: managers.map((name) => holding(name.replace('*', 'x'), [['spec', 'serviceName']])),
      ownerReferences: references.map(referenceFor),
    });
    const subject = toSubject(STATEFUL_SET, object);
    expect(recognising(subject)).toEqual(OWNERS.filter((owner) => owner.recognises(subject)));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
