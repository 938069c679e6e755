import { whyNotRestore } from '../guard/plan.ts';
import { judge, type Circumstances, type Judgement } from '../policy/judge.ts';
import { preserveEntry } from '../policy/policy.ts';
import { metadataAnnotations, type Annotation, type Subject } from '../policy/subject.ts';

/** Beyond ten updaters, the API server files the oldest claims under this name. */
const MERGED_MANAGERS = 'ancient-changes';

export interface WriteVerdicts {
  /** Keys that this write adds, changes or claims, and that the controller would remove. */
  readonly stopped: Judgement[];
  /** Preserved keys that this write deletes. */
  readonly held: Annotation[];
  readonly released: Annotation[];
}

/** Judges only what the write changes. A key that is already stored is the watcher's business. */
export function judgeWrite(
  stored: Subject,
  written: Subject,
  subresource: string,
  circumstances: Circumstances,
): WriteVerdicts {
  const before = new Map(stored.annotations.map((each) => [`${each.location} ${each.key}`, each]));
  const touched = written.annotations.filter(({ location, key, value, writers }) => {
    // A write of the status leaves the spec as it is, whatever it carries.
    if (subresource === 'status' && location === 'template') return false;
    const was = before.get(`${location} ${key}`);
    const isNew = (writer: string): boolean => writer !== MERGED_MANAGERS && !was?.writers.includes(writer);
    return !was || was.value !== value || writers.some(isNew);
  });
  const stopped = judge({ ...written, annotations: touched }, circumstances).filter(
    ({ decision }) => decision.action === 'remove',
  );

  const { policy, exempt } = circumstances;
  const remaining = metadataAnnotations(written);
  const verdicts: WriteVerdicts = { stopped, held: [], released: [] };
  for (const [key, annotation] of metadataAnnotations(stored)) {
    const entry = remaining.has(key) || exempt?.has(key) ? undefined : preserveEntry(policy, stored, key);
    if (!entry) continue;
    const restores = entry.action === 'restore' && !whyNotRestore(stored, annotation);
    (restores ? verdicts.held : verdicts.released).push(annotation);
  }
  return verdicts;
}
