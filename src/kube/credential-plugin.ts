/** Runs a kubeconfig's `exec` plugin as kubectl does. client-node would hide its prompt, and tell it nothing. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { isatty } from 'node:tty';
import { attempt } from 'es-toolkit';
import { messageOf, UserError } from '../errors.ts';
import { withoutStatus } from '../status-row.ts';
import { printableLines } from '../text/escape.ts';
import { MINUTE, SECOND } from '../time.ts';
import { allowedProgram } from './kuberc.ts';

export interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { name: string; value: string }[] | null;
  readonly installHint?: string;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
}

export interface PluginCall {
  readonly exec: ExecConfig;
  /** What `provideClusterInfo` tells the plugin. */
  readonly cluster?: object;
}

export interface PluginAnswer {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

// Long enough for a login in a browser.
const DEADLINE = 3 * MINUTE;
const LAST_WORDS_LENGTH = 500;

// One command may connect several times, and must ask for a password once. client-go's cache is global too.
const answers = new Map<string, Promise<PluginAnswer>>();

/** The plugin's last answer, until that expires or is forgotten. */
export async function askPlugin(call: PluginCall, environment: NodeJS.ProcessEnv): Promise<PluginAnswer> {
  const key = JSON.stringify(call);
  const asked = answers.get(key);
  const known = asked && (await asked);
  if (known && !(Date.parse(known.expirationTimestamp ?? '') <= Date.now())) return known;
  // Another connection may have asked again meanwhile.
  if (answers.get(key) !== asked) return askPlugin(call, environment);
  const answer = withoutStatus(() => run(call, environment));
  answers.set(key, answer);
  answer.catch(() => answers.delete(key));
  return answer;
}

export function forgetAnswers(): void {
  answers.clear();
}

async function run({ exec, cluster }: PluginCall, environment: NodeJS.ProcessEnv): Promise<PluginAnswer> {
  const program = allowedProgram(exec.command ?? '', environment);
  if (program === undefined) throw notInstalled(exec);
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  const request = { kind: 'ExecCredential', apiVersion: exec.apiVersion, spec: { cluster, interactive } };
  const child = spawn(program, exec.args ?? [], {
    env: {
      ...environment,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify(request),
    },
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
  });
  const lastWords = relay(child.stderr as Socket | null);
  const overdue = setTimeout(() => {
    child.stdout?.destroy(new Error(`it has not answered in ${DEADLINE / MINUTE} minutes`));
    child.kill();
  }, DEADLINE).unref();

  const [[code, signal], output] = await Promise.all([
    once(child, 'exit') as Promise<[number | null, string | null]>,
    text(child.stdout as Socket),
  ])
    .catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? notInstalled(exec) : failure(exec, `failed: ${messageOf(error)}`);
    })
    .finally(() => clearTimeout(overdue));
  if (code === 0) return answerIn(output, exec);
  const needsTerminal = exec.interactiveMode === 'Always' && !interactive;
  throw failure(
    exec,
    `ended with ${signal ?? `exit code ${code}`}${await lastWords()}`,
    needsTerminal ? 'It needs a terminal on standard input (interactiveMode: Always).' : undefined,
  );
}

/** Even a plugin that cannot prompt may show a link to log in at. Gives its last line, to end a sentence. */
function relay(stderr: Socket | null): () => Promise<string> {
  let said = '';
  // A browser that the plugin has started may keep the pipe open.
  stderr?.unref();
  stderr?.setEncoding('utf8').on('data', (chunk: string) => {
    said = (said + chunk).slice(-LAST_WORDS_LENGTH);
    process.stderr.write(printableLines(chunk.replaceAll('\r\n', '\n').replaceAll('\t', ' ')));
  });
  return async () => {
    if (!stderr) return '';
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), SECOND);
    await finished(stderr, { writable: false, signal: patience.signal }).catch(() => undefined);
    clearTimeout(timer);
    if (said && !said.endsWith('\n')) process.stderr.write('\n');
    const line = said.trim().split('\n').at(-1);
    return line ? `: ${line.replace(/\.$/, '')}` : '';
  };
}

/** The output may hold a secret, so no error repeats it. */
function answerIn(output: string, exec: ExecConfig): PluginAnswer {
  const [, status] = attempt(() => (JSON.parse(output) as { status?: PluginAnswer }).status);
  if (status?.token || (status?.clientCertificateData && status.clientKeyData)) return status;
  throw failure(exec, 'did not print an ExecCredential with a token, or with a certificate and its key');
}

function notInstalled(exec: ExecConfig): UserError {
  const hint = exec.installHint?.trim().replace(/\s*\n\s*/g, ' ');
  return failure(exec, 'is not installed', hint || 'Install it, or correct "command" in the kubeconfig.');
}

function failure(
  { command }: ExecConfig,
  cause: string,
  cure = 'Check that kubectl works with it.',
): UserError {
  return new UserError(`cannot get credentials: the kubeconfig's plugin "${command}" ${cause}. ${cure}`);
}
