import { defineConfig } from 'vitest/config';
import { quickTests } from './test/support/quick.ts';

const ALL = {
  include: ['test/**/*.test.ts'],
  globalSetup: 'test/support/global-setup.ts',
  // Most of a test's time is spent waiting for the API server or for a guard.
  maxConcurrency: 4,
};

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === 'quick' ? { include: quickTests(), isolate: false } : ALL),
    maxWorkers: 2,
    testTimeout: 180_000,
    hookTimeout: 240_000,
  },
}));
