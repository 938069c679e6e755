/** Notices that the API server does not call the webhook. It fails open, so nothing else would say so. */
import {
  delay,
  exhaustMap,
  filter,
  map,
  merge,
  mergeMap,
  Subject as Stream,
  takeWhile,
  timer,
  type Observable,
} from 'rxjs';
import { qualifiedKind } from '../../objects/kinds.ts';
import { GUARD_NAME, textAt } from '../../objects/objects.ts';
import { objectId, type ObjectChange, type Subject } from '../../objects/subject.ts';
import { writeGate } from '../../policy/gate.ts';
import { keysToPrevent } from '../../policy/write.ts';
import { shellCommand } from '../../text/commands.ts';
import { SECOND } from '../../time.ts';
import { status, type Report, type Status } from '../outcomes/outcome.ts';
import type { Cache } from './cache.ts';
import type { InputCache } from './inputs.ts';
import { isHeavy } from './limits.ts';
import { kindIn } from './object-store.ts';

/** An annotation that only a dry run carries. The webhook of any replica changes its value. */
export const CHECK = { key: `${GUARD_NAME}/webhook-check`, sent: 'sent', answered: 'answered' };

// Two checks must fail. By the second, a pod that has just started is in its Service.
const FIRST_CHECK_AFTER = 5 * SECOND;
const CHECK_EVERY = 10 * SECOND;

/** A stored key that the webhook should have stopped is the evidence. A dry run then rules out a single miss. */
export class WebhookCheck {
  private readonly missed$ = new Stream<Subject>();

  constructor(
    private readonly cache: Pick<Cache, 'get' | 'ids' | 'clientFor' | 'resourceOf'>,
    private readonly inputs: Pick<InputCache, 'current'>,
  ) {}

  observe({ id, before, after }: ObjectChange): void {
    if (!this.missed$.observed || !before || before.uid !== after?.uid || !this.shouldAct(after)) return;
    const { config: policy, applications, exempt } = this.inputs.current;
    if (isHeavy(after, policy)) return;
    const inputs = { policy, applications, exempt: exempt.get(id), now: Date.now(), admission: {} };
    if (keysToPrevent(before, after, '', inputs).length > 0) this.missed$.next(after);
  }

  /** For the leader. `inherited$` fires if the last one left this condition, so that no other key need be stored. */
  conditions(inherited$: Observable<unknown>): Observable<Status> {
    const sample$ = inherited$.pipe(
      delay(FIRST_CHECK_AFTER),
      map(() => this.cache.get(this.cache.ids()[0] ?? '')?.subject),
      filter((subject) => subject !== undefined),
    );
    return merge(this.missed$, sample$).pipe(
      exhaustMap((missed) =>
        timer(FIRST_CHECK_AFTER, CHECK_EVERY).pipe(
          exhaustMap(() => this.isBypassed(missed)),
          filter((bypassed) => bypassed !== undefined),
          takeWhile(Boolean, true),
          mergeMap((bypassed, index) =>
            bypassed && index === 0 ? [] : [status('webhook', [bypassed ? reportFor(missed) : undefined])],
          ),
        ),
      ),
    );
  }

  private shouldAct({ deleting }: Subject): boolean {
    return !writeGate({ via: 'admission', terminating: deleting }, this.inputs.current, Date.now());
  }

  /** Undefined if the API server did not say. False too once the webhook has nothing to do for this kind. */
  private async isBypassed(missed: Subject): Promise<boolean | undefined> {
    const { cache } = this;
    const id = [objectId(missed), ...cache.ids()].find((each) => {
      const subject = kindIn(each) === qualifiedKind(missed.type) && cache.get(each)?.subject;
      return subject && !subject.deleting;
    });
    const subject = cache.get(id ?? '')?.subject;
    if (!this.inputs.current.synced) return undefined;
    if (!subject || !cache.resourceOf(subject.type) || !this.shouldAct(subject)) return false;
    const body = { metadata: { annotations: { [CHECK.key]: CHECK.sent } } };
    return cache
      .clientFor(subject.type)
      ?.patch(subject.name, body, { dryRun: true, metadataOnly: true })
      .then(
        ({ metadata }) => textAt(metadata.annotations, [CHECK.key]) === CHECK.sent,
        () => undefined,
      );
  }
}

function reportFor({ type }: Subject): Report<'webhook-bypassed'> {
  return {
    type: 'webhook-bypassed',
    summary: `The API server does not reach the webhook for writes to a ${type.kind}. It stored a key that the webhook would have stopped, and the guard's dry runs pass unreviewed. The controller still removes keys, but the owner may see them first.`,
    next: `Check that the registration lists this kind and this namespace, that its caBundle signs the certificate, and that the control plane can reach the pods: ${shellCommand('kubectl', 'get', 'mutatingwebhookconfigurations', '-l', `app.kubernetes.io/name=${GUARD_NAME}`, '-o', 'yaml')}`,
  };
}
