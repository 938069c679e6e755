/** One foreign key on one object, and what becomes of it. */
import { isDeepStrictEqual } from 'node:util';

export const VALUE = 'seen';

export class ForeignKey {
  /** `recreates`, `restarts` or `strips` at a sync; `drops` or `keeps` at an update; else `leaves`. */
  fate = 'leaves';

  constructor(site, ns, { kind, name, field, manager }, suffix = '') {
    Object.assign(this, { site, ns, kind, name, field, manager });
    this.key = `scanner.example.net/${field.split('.').at(-1)}${suffix}`;
    this.inTemplate = field.startsWith('template');
  }

  get isUndoneAtSync() {
    return ['recreates', 'restarts', 'strips'].includes(this.fate);
  }

  get isUndone() {
    return this.isUndoneAtSync || this.fate === 'drops';
  }

  get place() {
    return `${this.field} by ${this.manager} on ${this.kind} ${this.name}`;
  }

  /** Whether a risk or a finding is about this key. */
  matches({ namespace, kind, name, key }) {
    return isDeepStrictEqual([namespace, kind, name, key], [this.ns.name, this.kind, this.name, this.key]);
  }

  async write(value = VALUE) {
    const metadata = { [this.field.split('.').at(-1)]: { [this.key]: value } };
    const patch = this.inTemplate ? { spec: { template: { metadata } } } : { metadata };
    await this.ns.plane.api('PATCH', this.ns.path(this.kind, this.name), patch, { manager: this.manager });
  }

  /** Notes the object as it is, for the next comparison. */
  async look() {
    const object = await this.ns.get(this.kind, this.name);
    const metadata = this.inTemplate ? object?.spec.template.metadata : object?.metadata;
    return (this.seen = {
      uid: object?.metadata.uid,
      holdsKey: this.key in { ...metadata?.annotations, ...metadata?.labels },
      content: [object?.spec, object?.data, object?.rules],
      podsLost: object?.spec?.template ? this.site.podsLost(object) : 0,
    });
  }

  async afterSync() {
    const [before, after] = [this.seen, await this.look()];
    if (after.uid !== before.uid) this.fate = 'recreates';
    else if (!after.holdsKey) this.fate = after.podsLost > before.podsLost ? 'restarts' : 'strips';
  }

  async afterUpgrade() {
    const [before, after] = [this.seen, await this.look()];
    // An upgrade replaces the pods, whatever is on them.
    if (this.isUndoneAtSync || this.kind === 'Pod') return;
    if (!after.holdsKey) this.fate = 'drops';
    else if (!isDeepStrictEqual(before.content, after.content)) this.fate = 'keeps';
  }
}
