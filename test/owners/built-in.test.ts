import { expect, test } from 'vitest';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { toSubject } from '../../src/objects/subject.ts';
import { holding, objectWith, STATEFUL_SET } from '../policy/subjects.ts';

const OWNERS = BUILT_IN_TOOLS.entries.filter(({ owns }) => owns);
function referenceFor(mark) {
  const [, kind = 'Thing', group] = /^(?:([A-Z]\w*)\.)?(.*)$/.exec(mark);
  return { apiVersion: `${group}/v1`, kind, name: 'db', uid: mark };
}

const MARKED = {
  labels: (mark) => ({ labels: Object.fromEntries([`${mark}=any`.split('=')]) }),
  annotations: (key) => ({ annotations: { [key]: 'any' } }),
  managers: (name) => ({ entries: [holding(name.replace('*', 'x'), [['spec', 'serviceName']])] }),
  references: (mark) => ({ ownerReferences: [referenceFor(mark)] }),
};

test.for(OWNERS)('each mark of $id is enough to recognise it, and nothing else', ({ id, owns }) => {
  for (const [sort, marks] of Object.entries(owns))
    for (const mark of marks) {
      const subject = toSubject(STATEFUL_SET, objectWith(MARKED[sort](mark)), BUILT_IN_TOOLS);
      expect(
        BUILT_IN_TOOLS.recognise(subject).map(({ tool }) => tool.id),
        mark,
      ).toEqual([id]);
    }
});
