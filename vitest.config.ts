import { defineConfig } from 'vitest/config';
import { quickTests } from './test/support/quick.ts';

const ALL = {
  include: ['test/**/*.test.ts'],
  globalSetup: 'test/support/global-setup.ts',
  // More than two cores can run: some files mostly wait for the guard's own timers, such as a Lease or a silent link.
  maxWorkers: 3,
  maxConcurrency: 4,
};

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === 'quick' ? { include: quickTests(), isolate: false, maxWorkers: 2 } : ALL),
    testTimeout: 180_000,
    hookTimeout: 240_000,
  },
}));
