/** The values that something took, each from its time on. */
export class Timeline {
  private readonly steps = [];

  constructor(initial) {
    this.set({ received: -Infinity }, initial);
  }

  get latest() {
    return this.steps.at(-1).value;
  }

  set({ received, result }, value) {
    this.steps.push({ time: received, version: Number(result?.metadata?.resourceVersion), value });
  }

  /** The step since which `holds` had been true when a request arrived, if it stayed true until the answer. */
  since({ received, answered }, holds) {
    let first;
    for (let at = this.steps.findLastIndex(({ time }) => time <= answered); at >= 0; at--) {
      if (!holds(this.steps[at].value)) break;
      first = this.steps[at];
    }
    return first?.time <= received ? first : undefined;
  }

  /** For how long that had been so. */
  heldFor(request, holds): number {
    return request.received - (this.since(request, holds)?.time ?? request.received);
  }
}
