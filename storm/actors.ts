/** Models of the writers, the owner and the people who share the namespace with the guard. */
import { setTimeout as sleep } from 'node:timers/promises';
import { application, bodyOrFail, inParallel, looseCrd, statefulSet } from '../test/support/index.ts';
import { LASTING, OWNER, WRITERS } from './cast.ts';
import { dice } from './dice.ts';

export const WIDGET_CRD = looseCrd('storm.example.net', 'v1', 'Widget');
const TEAMS = ['red', 'green', 'blue', 'amber'];
const [OBJECTS, WIDGETS] = [60, 12];

export class Crowd {
  writes = 0;
  /** An object that is replaced may come back under a new name, so that whatever is kept by name must be let go. */
  readonly slots = Array.from({ length: OBJECTS }, (_, index) => ({
    kind: index < WIDGETS ? 'Widget' : 'StatefulSet',
    name: `first-${index}`,
  }));
  private readonly inFlight = new Set();
  private readonly applications = ['shop', 'billing'];
  private holding = false;

  constructor(private readonly ns) {}

  async populate(seed: number) {
    const die = dice(seed, 'founder');
    await this.applicationStep(die);
    await inParallel(this.slots, 4, (slot) => this.create(slot, die));
  }

  /** Runs every actor until `signal` aborts. The writers share `rate` writes a second. */
  async run(seed: number, rate: number, signal: AbortSignal, end: number) {
    const act = async (name, meanPause, step) => {
      const die = dice(seed, name);
      while (!signal.aborted) {
        await step(die);
        await sleep(die.between(0, 2 * meanPause), undefined, { signal }).catch(() => undefined);
      }
    };
    await Promise.all([
      ...WRITERS.map((writer) =>
        act(writer.manager, (1000 * WRITERS.length) / rate, (die) => this.writerStep(writer, die)),
      ),
      act('labeller', 1000, (die) => this.relabel(die)),
      act('replacer', 1500, (die) => this.replace(die)),
      // What a deleted Application protected stays for a minute, which nobody should wait for after the storm.
      act('architect', 10_000, (die) => this.applicationStep(die, Date.now() < end - 60_000)),
    ]);
  }

  /** Keeps the crowd still while `work` runs, so that no write of theirs is stored but not recorded. */
  async still(work) {
    this.holding = true;
    await Promise.allSettled(this.inFlight);
    // The API server records a request just after it has answered.
    await sleep(200);
    await work();
    this.holding = false;
  }

  annotate({ kind, name }, annotations, manager: string) {
    return this.write(() => this.ns.annotate(kind, name, annotations, manager));
  }

  /** An object may be gone, or its CRD. The actors shrug, as real ones do. */
  private async write(request) {
    while (this.holding) await sleep(50);
    const attempt = request();
    this.inFlight.add(attempt);
    try {
      await attempt;
      this.writes++;
    } catch (error) {
      if (error.status === 400 || error.status === 422) throw error;
    } finally {
      this.inFlight.delete(attempt);
    }
  }

  private writerStep({ manager, keys }, die) {
    const chosen = keys.filter(() => die.chance(0.6));
    const annotations = Object.fromEntries(chosen.map((key) => [key, `größe-${die.between(0, 1e9)}-日本🙂`]));
    return this.annotate(die.pick(this.slots), annotations, manager);
  }

  private relabel(die) {
    const [{ kind, name }, team] = [die.pick(this.slots), die.pick(TEAMS)];
    return this.write(() => this.ns.patch(kind, name, { metadata: { labels: { team } } }, 'labeller'));
  }

  private async create(slot, die) {
    const { 'junk.example.com/owned': owned, ...others } = LASTING;
    const object = statefulSet(slot.name, {
      labels: { team: die.pick(TEAMS) },
      annotations: { 'junk.example.com/owned': owned },
      ownerReferences: [{ apiVersion: 'owner.example.org/v1', kind: 'Shop', name: 'shop', uid: 'shop' }],
    });
    if (slot.kind === 'Widget') Object.assign(object, { apiVersion: 'storm.example.net/v1', kind: 'Widget' });
    // A finalizer on a Widget would keep its CRD from being deleted.
    else if (die.chance(0.3)) object.metadata.finalizers = ['example.com/drain'];
    await this.write(() => this.ns.create(object, OWNER));
    const manifest = JSON.stringify({ metadata: { annotations: { 'junk.example.com/declared': 'yes' } } });
    await this.annotate(slot, { 'kubectl.kubernetes.io/last-applied-configuration': manifest }, 'kubectl');
    await this.annotate(slot, others, 'backup');
  }

  private async replace(die) {
    const slot = die.pick(this.slots);
    const { kind, name } = slot;
    await this.write(() => this.ns.delete(kind, name));
    await sleep(die.between(0, 500));
    await this.write(() => this.ns.patch(kind, name, { metadata: { finalizers: null } }, OWNER));
    if (die.chance(0.5)) slot.name = `later-${die.between(0, 1e9)}`;
    await this.create(slot, die);
  }

  private async applicationStep(die, mayDelete = false) {
    const place = die.between(0, 1);
    const name = this.applications[place];
    const wanted = application(
      name,
      { team: die.pick(TEAMS) },
      die.pick([['StatefulSet'], ['StatefulSet', 'Widget']]),
    );
    const contentType = 'application/apply-patch+yaml';
    const apply = async () =>
      bodyOrFail(
        await this.ns.plane.api('PATCH', this.ns.path('Application', name), wanted, { contentType }),
      );
    if (!die.chance(0.15) || !mayDelete) return this.write(apply);
    // The name is not used again. A guard that was blind for an Application's whole life cannot know it as replaced.
    this.applications[place] = `application-${die.between(0, 1e9)}`;
    await this.write(() => this.ns.delete('Application', name));
  }
}
