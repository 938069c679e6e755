import { clearStatus, drawStatus } from '../../status-row.ts';
import { SECOND } from '../../time.ts';

const QUIET_FOR = SECOND;
const REDRAW_EVERY = 200;

/** Shows a line of status on a terminal once `work` has taken a while, and takes it away again. */
export async function withProgress<T>(work: (say: (status: string) => void) => Promise<T>): Promise<T> {
  const { stderr, env } = process;
  if (!stderr.isTTY || env.TERM === 'dumb') return work(() => undefined);

  const started = Date.now();
  let status = '';
  const timer = setInterval(() => {
    const elapsed = Date.now() - started;
    if (elapsed < QUIET_FOR || status === '') return;
    drawStatus(`${status} (${Math.floor(elapsed / SECOND)} s)`);
  }, REDRAW_EVERY);
  try {
    return await work((text) => (status = text));
  } finally {
    clearInterval(timer);
    clearStatus();
  }
}
