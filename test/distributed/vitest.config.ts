import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

// The suite imports 'lockwork' by name, and so tests the build in dist.
const built = fileURLToPath(new URL('../../dist/', import.meta.url));

export default defineConfig({
  resolve: { alias: { '#host': fileURLToPath(new URL('../../src/host/node.ts', import.meta.url)) } },
  test: {
    dir: fileURLToPath(new URL('.', import.meta.url)),
    // Each file has servers of its own, and mostly waits for leases to run out.
    maxWorkers: 3,
    // Only a hang reaches these limits.
    testTimeout: 40_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    server: { deps: { external: [new RegExp(built)] } },
  },
});
