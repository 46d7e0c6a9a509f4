import { defineConfig } from "vitest/config";

const project = (name: string, include: string[], exclude: string[] = []) => ({
  extends: true as const,
  test: { name, include, exclude },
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
      project("default", ["test/**/*.test.ts"], ["test/e2e/**", "test/faults/**"]),
      // These need other programs or other people's files, which .ci/run provides.
      project("e2e", ["test/e2e/**/*.test.ts"]),
      project("faults", ["test/faults/**/*.test.ts"]),
    ],
  },
});
