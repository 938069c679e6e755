import type { Command } from 'commander';

export const COMMANDS: Record<string, () => Promise<{ command: () => Command }>> = {
  run: () => import('./run.ts'),
  scan: () => import('./scan.ts'),
  watch: () => import('./watch.ts'),
  explain: () => import('./explain.ts'),
  fix: () => import('./fix/command.ts'),
  init: () => import('./init.ts'),
  check: () => import('./check.ts'),
  rbac: () => import('./rbac.ts'),
  export: () => import('./export.ts'),
  report: () => import('./report.ts'),
  status: () => import('./status.ts'),
  history: () => import('./history.ts'),
  undo: () => import('./undo/command.ts'),
  exempt: () => import('./exempt.ts'),
  pause: () => import('./pause.ts'),
  resume: () => import('./resume.ts'),
  'test-alert': () => import('./test-alert.ts'),
  cleanup: () => import('./cleanup.ts'),
  version: () => import('./version.ts'),
  completion: () => import('./completion.ts'),
};
