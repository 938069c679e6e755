import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runProgram, scratchFolder } from './processes.ts';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));

/** The program as shipped, built once per run from the source as it stands. */
export function bundlePath() {
  if (!process.env.GUARD_TEST_BUNDLE) {
    const folder = scratchFolder();
    execFileSync(process.execPath, ['build.js', folder], { cwd: PROJECT, stdio: 'inherit' });
    process.env.GUARD_TEST_BUNDLE = join(folder, 'annotation-guard.js');
  }
  return process.env.GUARD_TEST_BUNDLE;
}

/** Nothing of the developer's own environment, least of all a kubeconfig, reaches the program. */
export function isolatedEnvironment(env) {
  return { PATH: process.env.PATH, HOME: join(bundlePath(), '..', 'no-home'), ...env };
}

export function runCli(args, { env, ...options } = {}) {
  return runProgram(process.execPath, [bundlePath(), ...args], { ...options, env: isolatedEnvironment(env) });
}
