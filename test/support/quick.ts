import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const TESTS = join(import.meta.dirname, '..');
// Every server and every program of a test starts through one of these.
const STARTS_A_PROCESS =
  /\b(sharedPlane|startControlPlane|runStorm|bundlePath|runCli|startChild|runProgram|runOrFail|servingCertificate|child_process|playwright-core)\b/;
// It only passes names on, and a file that uses one of them names it.
const INDEX = join(TESTS, 'support/index.ts');

function startsProcess(file: string, seen = new Set([INDEX])): boolean {
  if (seen.has(file) || !file.startsWith(TESTS)) return false;
  seen.add(file);
  const text = readFileSync(file, 'utf8');
  const imported = [...text.matchAll(/from '(\.[^']+)'/g)].map(([, path]) => join(dirname(file), path));
  return STARTS_A_PROCESS.test(text) || imported.some((each) => startsProcess(each, seen));
}

/** The test files that start no server and no program, themselves or through the helpers that they import. */
export function quickTests(): string[] {
  return readdirSync(TESTS, { recursive: true })
    .map((name) => join(TESTS, name))
    .filter((file) => file.endsWith('.test.ts') && !startsProcess(file))
    .map((file) => relative(join(TESTS, '..'), file));
}
