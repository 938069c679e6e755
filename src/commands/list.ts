import type { Command } from 'commander';

type Load = () => Promise<{ command: () => Command }>;

/** Under the headings of `--help`, in the order in which a newcomer needs them. */
const GROUPS: Record<string, Record<string, Load>> = {
  'Find the cause, fix it, and guard what cannot be fixed:': {
    scan: () => import('./scan.ts'),
    fix: () => import('./fix/command.ts'),
    init: () => import('./init.ts'),
  },
  'Look closer:': {
    explain: () => import('./explain.ts'),
    watch: () => import('./watch.ts'),
    probe: () => import('./probe/command.ts'),
    report: () => import('./report.ts'),
  },
  'Set up the guard:': {
    check: () => import('./check.ts'),
    run: () => import('./run.ts'),
    rbac: () => import('./rbac.ts'),
    export: () => import('./export.ts'),
    'test-alert': () => import('./test-alert.ts'),
    cleanup: () => import('./cleanup.ts'),
  },
  'On call:': {
    status: () => import('./status.ts'),
    history: () => import('./history.ts'),
    undo: () => import('./undo/command.ts'),
    exempt: () => import('./exempt.ts'),
    pause: () => import('./pause.ts'),
    resume: () => import('./resume.ts'),
  },
  'Other:': {
    version: () => import('./version.ts'),
    completion: () => import('./completion.ts'),
  },
};

export const COMMANDS = Object.entries(GROUPS).flatMap(([heading, commands]) =>
  Object.entries(commands).map(([name, load]) => ({ name, heading, load })),
);
