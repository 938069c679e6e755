import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

const children = new Set();
const folders = new Set();

process.once('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  for (const folder of folders) removeFolder(folder);
});
// Without a handler, a signal would skip the clean-up above.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.once(signal, () => process.exit(128 + constants.signals[signal]));

/** A child that does not outlive this process. `exited` gives its exit code, or the signal that ended it. */
export function startChild(program, args, options = {}) {
  const child = spawn(program, args, options);
  children.add(child);
  const exited = once(child, 'close')
    .then(([code, signal]) => code ?? signal)
    .finally(() => children.delete(child));
  return Object.assign(child, { exited });
}

export async function runProgram(program, args, { input = '', ...options } = {}) {
  const child = startChild(program, args, options);
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  // A program may refuse its input before it has read all of it.
  child.stdin.on('error', () => undefined).end(input);
  return { code: await child.exited, ...output };
}

export async function runOrFail(program, args, options) {
  const { code, stdout, stderr } = await runProgram(program, args, options);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} ended with ${code}: ${stderr}${stdout}`);
  return stdout;
}

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'annotation-guard-'));
  folders.add(folder);
  return folder;
}

export function removeFolder(folder) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  folders.delete(folder);
}

/** Below the ephemeral range, so that no outgoing connection takes the port before its server starts. */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 22_000);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch (error) {
      if (error.code === 'EADDRINUSE') continue;
      throw error;
    }
    await once(server.close(), 'close');
    return port;
  }
}
