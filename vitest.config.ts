import { defineConfig } from 'vitest/config';
import { quickTests } from './test/support/quick.ts';

const ALL = {
  include: ['test/**/*.test.ts'],
  globalSetup: 'test/support/global-setup.ts',
  // Most of a test's time is spent waiting for the API server or for a guard.
  maxWorkers: 2,
  maxConcurrency: 4,
};

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === 'quick' ? { include: quickTests(), isolate: false } : ALL),
    testTimeout: 180_000,
    hookTimeout: 240_000,
  },
}));
