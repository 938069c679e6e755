import { randomUUID } from 'node:crypto';
import type { Alert } from './alert.ts';

/** The alerts of one message. Its retries carry the same batch. */
export interface Batch {
  readonly id: string;
  readonly alerts: readonly Alert[];
  /** How many alerts were lost since the batch before. */
  readonly dropped: number;
}

export const MOST_QUEUED = 2000;

/** Alerts that wait. Those above `info` leave first and are dropped last. */
export class AlertQueue {
  private readonly serious = new Map<string | number, Alert>();
  private readonly routine = new Map<string | number, Alert>();
  private sequence = 0;
  private dropped = 0;

  /** With `latestOnly`, an alert takes the place of one with the same id. */
  constructor(private readonly latestOnly: boolean) {}

  get size(): number {
    return this.serious.size + this.routine.size;
  }

  get holdsSeriousCondition(): boolean {
    return [...this.serious.values()].some(({ status }) => status !== 'notice');
  }

  /** False if an alert had to go: the oldest of the least urgent, since a newer one says more of the present. */
  add(alert: Alert): boolean {
    const lane = alert.severity === 'info' ? this.routine : this.serious;
    lane.set(this.latestOnly ? alert.id : this.sequence++, alert);
    if (this.size <= MOST_QUEUED) return true;

    const leastUrgent = this.routine.size > 0 ? this.routine : this.serious;
    for (const [key, { severity }] of leastUrgent) {
      if (severity === 'critical' && alert.severity !== 'critical') continue;
      leastUrgent.delete(key);
      break;
    }
    return false;
  }

  noteDropped(alerts: number): void {
    this.dropped += alerts;
  }

  take(most: number): Batch {
    const alerts: Alert[] = [];
    for (const lane of [this.serious, this.routine]) {
      for (const [key, alert] of lane) {
        if (alerts.length >= most) break;
        alerts.push(alert);
        lane.delete(key);
      }
    }
    const { dropped } = this;
    this.dropped = 0;
    return { id: randomUUID(), alerts, dropped };
  }
}
