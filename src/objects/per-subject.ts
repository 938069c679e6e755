import type { Subject } from './subject.ts';

// A weak entry for each of 100,000 small objects would cost the garbage collector more than it saves.
const REMEMBERED_FROM = 32;

/** Computes a fact of a subject once for a run of calls. Callers ask for each key, and an object may have thousands. */
export function perSubject<Fact>(compute: (subject: Subject) => Fact): (subject: Subject) => Fact {
  const large = new WeakMap<Subject, { fact: Fact }>();
  let latest: { subject: Subject; fact: Fact } | undefined;
  return (subject) => {
    if (subject.annotations.length < REMEMBERED_FROM) {
      if (latest?.subject !== subject) latest = { subject, fact: compute(subject) };
      return latest.fact;
    }
    const entry = large.get(subject) ?? { fact: compute(subject) };
    large.set(subject, entry);
    return entry.fact;
  };
}
