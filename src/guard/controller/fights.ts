import type { KeyFight } from '../outcomes/object-conditions.ts';
import { isActionable, type Judgement } from '../../policy/judge.ts';
import { MARKER_KEY } from '../../objects/objects.ts';
import { bareAnnotation, type Subject } from '../../objects/subject.ts';
import { countedBy, tallyId, type ObjectState } from '../../state/object-state.ts';
import { reviewFights, type Clock, type KeyStanding, type Review } from './breaker.ts';
import type { Patch } from './patch.ts';
import { awaitsApplications } from './verdicts.ts';

/** The fights that go on over an object's keys, given their verdicts now. */
export function fightsOn(
  { tools }: Subject,
  judgements: readonly Judgement[],
  { loss, marked }: Patch,
  tallies: ObjectState['breaker'],
  clock: Clock,
): Omit<Review, 'fights'> & { fights: KeyFight[] } {
  if (!tallies) return { tallies, fights: [], wakeAt: Infinity };
  const present = new Map(
    judgements
      .filter(({ annotation }) => annotation.location === 'metadata')
      .map((each) => [each.annotation.key, each]),
  );
  const lost = new Set(
    loss?.keys.filter(({ annotation }) => !annotation.finalizer).map(({ annotation }) => tallyId(annotation)),
  );
  const isPreserved = (key: string): boolean => {
    const decision = present.get(key)?.decision;
    if (lost.has(key) || countedBy(key).label) return true;
    return decision?.verdict === 'allowed' && decision.by === 'preserve';
  };
  const standingOf = (key: string): KeyStanding => {
    const judgement = present.get(key);
    if (lost.has(key)) return 'contested';
    if (key === MARKER_KEY) return judgement || marked.length === 0 ? 'quiet' : 'contested';
    if (!judgement || isPreserved(key)) return 'quiet';
    return isActionable(judgement.decision) || awaitsApplications(judgement) ? 'contested' : 'accepted';
  };

  const review = reviewFights(tallies, standingOf, clock);
  const fights = review.fights
    .filter(([key]) => key !== MARKER_KEY)
    .map(([id, fight]) => {
      const counted = countedBy(id);
      const facts = { writers: fight.writers, known: tools.catalogueEntry(counted.key) };
      const annotation = { ...bareAnnotation(counted.key, facts), ...counted };
      return { annotation, fight, preserved: isPreserved(id) };
    });
  return { ...review, fights };
}
