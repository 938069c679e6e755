import { clearStatus, drawStatus } from '../../status-row.ts';
import { SECOND } from '../../time.ts';

const QUIET_FOR = SECOND;
const REDRAW_EVERY = 200;

/** Shows at the bottom of a terminal that a long command is alive, until the result is called. */
export function showStatus(status: () => string | undefined): () => void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return () => undefined;
  const timer = setInterval(() => {
    const text = status();
    if (text) drawStatus(text);
  }, REDRAW_EVERY);
  return () => {
    clearInterval(timer);
    clearStatus();
  };
}

/** Shows a line of status once `work` has taken a while, and takes it away again. */
export function withProgress<T>(work: (say: (status: string) => void) => Promise<T>): Promise<T> {
  const started = Date.now();
  let status = '';
  const end = showStatus(() => {
    const elapsed = Date.now() - started;
    return status && elapsed >= QUIET_FOR ? `${status} (${Math.floor(elapsed / SECOND)} s)` : undefined;
  });
  return work((text) => (status = text)).finally(end);
}
