import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { ConflictDetector } from '../../src/diagnosis/conflict/detector.ts';
import { conflictReport } from '../../src/guard/outcomes/conflict-report.ts';
import { nest, type KubeObject } from '../../src/objects/objects.ts';
import { objectId, toSubject, type Subject } from '../../src/objects/subject.ts';

export const OWNER = 'db-operator';

const STATEFUL_SET = { group: 'apps', kind: 'StatefulSet' };
const ANNOTATIONS = ['f:metadata', 'f:annotations'];
const TEMPLATE = ['f:spec', 'f:template', ...ANNOTATIONS];

interface Options {
  detector?: ConflictDetector;
  name?: string;
  labels?: Record<string, string>;
  managedFields?: boolean;
}

/** The life of one StatefulSet as the guard's watch would bring it, on a clock that the test moves. */
export class Timeline {
  now = 0;
  readonly detector: ConflictDetector;
  private readonly keys = new Map<string, { value: string; manager: string; template: boolean }>();
  private generation = 0;
  private subject: Subject;

  constructor(private readonly options: Options = {}) {
    this.detector = options.detector ?? new ConflictDetector();
    this.subject = this.current();
  }

  wait(milliseconds: number) {
    this.now += milliseconds;
    return this;
  }

  write(manager: string, key: string, value: string, { template = false } = {}) {
    this.keys.set(key, { value, manager, template });
    return this.step();
  }

  remove(key: string, { byGuard = false } = {}) {
    this.keys.delete(key);
    return this.step(byGuard ? new Set([key]) : undefined);
  }

  recreate() {
    this.detector.observe({ id: objectId(this.subject), before: this.subject }, undefined, this.now);
    this.keys.clear();
    this.generation++;
    return this.step();
  }

  conflict(exempt?: ReadonlySet<string>) {
    const conflict = this.detector.conflictOf(objectId(this.subject), this.now, exempt);
    return conflict && { ...conflict, report: conflictReport(this.subject, conflict, {}) };
  }

  private step(ours?: ReadonlySet<string>) {
    const [before, after] = [this.subject, this.current()];
    this.detector.observe({ id: objectId(after), before, after }, ours, this.now);
    this.subject = after;
    return this;
  }

  private current() {
    const { name = 'db', labels, managedFields = true } = this.options;
    const keys = [...this.keys];
    const claims = keys.map(([key, { manager, template }]) => ({
      manager,
      fieldsV1: nest([...(template ? TEMPLATE : ANNOTATIONS), `f:${key}`], {}),
    }));
    const metadata = {
      name,
      namespace: 'shop',
      uid: `uid-${this.generation}`,
      labels,
      annotations: Object.fromEntries(
        keys.filter(([, { template }]) => !template).map(([key, { value }]) => [key, value]),
      ),
      managedFields: managedFields
        ? [{ manager: OWNER, fieldsV1: { 'f:spec': { 'f:selector': {} } } }, ...claims]
        : undefined,
    };
    return toSubject(STATEFUL_SET, { metadata } as KubeObject, BUILT_IN_TOOLS);
  }
}
