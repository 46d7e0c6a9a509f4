import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { workerdPool } from "./test/state/workerd/pool.ts";

const OFFLINE = {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  WRANGLER_HIDE_BANNER: "true",
};
// The workerd pool starts Miniflare in this process, which `test.env` does not reach.
Object.assign(process.env, OFFLINE);

const project = (name: string, include: string[], more: object = {}) => ({
  extends: true as const,
  test: { name, include, ...more },
});

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 10_000 } },
    // Tests start the command line dozens of times, and each start would compile its source again.
    env: { ...OFFLINE, NODE_COMPILE_CACHE: join(import.meta.dirname, "node_modules/.cache/node") },
    projects: [
      // Each file starts a Worker of its own, so files can share a process, and with it the cost of loading Miniflare.
      project("default", ["test/**/*.test.ts"], {
        exclude: ["test/e2e/**", "test/faults/**", "test/state/workerd/**"],
        isolate: false,
      }),
      // These run inside workerd.
      {
        ...project("workerd", ["test/state/workerd/all.ts"], {
          globalSetup: "test/state/workerd/global-setup.ts",
          expect: { poll: { timeout: 10_000, interval: 10 } },
          isolate: false,
        }),
        plugins: [workerdPool()],
      },
      // These need other programs or other people's files, which .ci/run provides.
      project("e2e", ["test/e2e/**/*.test.ts"]),
      project("faults", ["test/faults/**/*.test.ts"]),
    ],
  },
});
