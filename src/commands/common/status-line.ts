import { clearStatus, drawStatus } from '../../status-row.ts';

const REDRAW_EVERY = 500;

/** A line at the bottom of a terminal that shows that a long command is alive. Elsewhere it does nothing. */
export class StatusLine {
  private readonly timer?: NodeJS.Timeout;

  constructor(status: () => string) {
    if (process.stderr.isTTY && process.env.TERM !== 'dumb')
      this.timer = setInterval(() => drawStatus(status()), REDRAW_EVERY);
  }

  /** Makes room for other output. The line comes back by itself. */
  clear(): void {
    clearStatus();
  }

  end(): void {
    this.clear();
    clearInterval(this.timer);
  }
}
