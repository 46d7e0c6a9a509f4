import { defineConfig } from "vitest/config";

const project = (name: string, include: string[], more: object = {}) => ({
  extends: true as const,
  test: { name, include, ...more },
});

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    env: {
      CLOUDFLARE_CF_FETCH_ENABLED: "false",
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_SEND_ERROR_REPORTS: "false",
      WRANGLER_HIDE_BANNER: "true",
    },
    projects: [
      // Each file starts a Worker of its own, so files can share a process, and with it the cost of loading Miniflare.
      project("default", ["test/**/*.test.ts"], { exclude: ["test/e2e/**", "test/faults/**"], isolate: false }),
      // These need other programs or other people's files, which .ci/run provides.
      project("e2e", ["test/e2e/**/*.test.ts"]),
      project("faults", ["test/faults/**/*.test.ts"]),
    ],
  },
});
