import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 180_000,
    hookTimeout: 240_000,
    // Most of a test's time is spent waiting for the API server or for a guard.
    maxWorkers: 2,
    maxConcurrency: 4,
  },
});
