import { MERGED_MANAGERS } from '../objects/attribution.ts';
import { judge, type JudgeInputs, type Judgement } from './judge.ts';
import {
  findAnnotation,
  heldByOwner,
  LAST_APPLIED,
  slotOf,
  type Annotation,
  type Subject,
} from '../objects/subject.ts';
import { heldByOwnerOfFields } from '../objects/subject.ts';

/** The keys that a write adds, changes or claims, and that the controller would remove. Stored keys are its job. */
export function keysToPrevent(
  stored: Subject,
  written: Subject,
  subresource: string,
  inputs: JudgeInputs,
): Judgement[] {
  const before = new Map(stored.annotations.map((each) => [slotOf(each), each]));
  const touched = written.annotations.filter((annotation) => {
    const { location, value, writers } = annotation;
    // A write of the status leaves the spec as it is, whatever it carries.
    if (subresource === 'status' && location === 'template') return false;
    const was = before.get(slotOf(annotation));
    const isNew = (writer: string): boolean => writer !== MERGED_MANAGERS && !was?.writers.includes(writer);
    return !was || was.value !== value || writers.some(isNew);
  });
  const annotations = touched.map((each) =>
    departsFromManifest(stored, written, before.get(slotOf(each)), each)
      ? { ...each, declared: false }
      : each,
  );
  return judge({ ...written, annotations }, inputs).filter(({ decision }) => decision.action === 'remove');
}

/**
 * Whether a third party overwrites an owner's key and leaves the manifest as it is. The manifest then declares the
 * owner's value and not this one, so it is letting the write through that would create drift.
 */
function departsFromManifest(
  stored: Subject,
  written: Subject,
  was: Annotation | undefined,
  is: Annotation,
): boolean {
  if (!is.declared || !was || !heldByOwnerOfFields(stored, was) || heldByOwner(written, is)) return false;
  const appliers = findAnnotation(written, LAST_APPLIED)?.writers ?? [];
  const deploys = (writer: string): boolean =>
    written.tools.isDeployer(writer) && written.appliers.includes(writer);
  return !is.writers.some((writer) => appliers.includes(writer) || deploys(writer));
}
