import { closeSync, openSync, writeFileSync } from 'node:fs';
import { messageOf, UserError } from '../../errors.ts';
import { isoTime } from '../../time.ts';
import type { StreamEvent } from './events.ts';
import type { Redact } from './redaction.ts';

/** Marks the ERROR events that hold a note, and are not the API server's. */
export const NOTE_REASON = 'AnnotationGuardNote';

/** Writes each event at once, so that a recording is whole up to the moment that the process ends. */
export class Recorder {
  private descriptor?: number;

  constructor(
    private readonly path: string,
    private readonly redact: Redact,
  ) {}

  write(event: StreamEvent): void {
    const time = isoTime(event.time);
    const line =
      event.type === 'NOTE'
        ? {
            type: 'ERROR',
            time,
            object: { apiVersion: 'v1', kind: 'Status', reason: NOTE_REASON, message: event.message },
          }
        : { type: event.type, time, object: this.redact(event.object.unpack()) };
    this.attempt((descriptor) => writeFileSync(descriptor, `${JSON.stringify(line)}\n`));
  }

  close(): void {
    this.attempt(closeSync);
  }

  /** The file is made with the first event, so a command that cannot start leaves none behind. */
  private attempt(step: (descriptor: number) => void): void {
    try {
      // An earlier recording may be the only evidence of an incident.
      step((this.descriptor ??= openSync(this.path, 'wx', 0o600)));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST')
        throw new UserError(`${this.path} already exists. Record to another file.`);
      throw new UserError(
        `cannot write ${this.path}: ${messageOf(error)}. Check the path, its permissions and the free space.`,
      );
    }
  }
}
