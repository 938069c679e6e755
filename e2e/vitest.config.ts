import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['e2e/*.e2e.ts'],
    globalSetup: 'e2e/setup.ts',
    // The manual's commands name their namespaces, and -A reaches all of them.
    fileParallelism: false,
    reporters: 'verbose',
    testTimeout: 600_000,
    hookTimeout: 300_000,
  },
});
