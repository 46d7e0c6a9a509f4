import { cloudflareTest } from "@cloudflare/vitest-pool-workers";
import { SECRET, TOOLWEIR_OBJECTS, wranglerSetting } from "../../support/workerd.ts";

/** The Vite plugin that runs a project's tests inside workerd, in the same isolate as the Worker and its objects. */
export function workerdPool() {
  const objects = Object.entries(TOOLWEIR_OBJECTS).map(([name, className]) => [name, { className, useSQLite: true }]);
  const WORKER_LOGS = process.env.WORKER_LOGS ?? "";
  return cloudflareTest({
    // Otherwise workerd prints a stack for each failure that a test causes on purpose.
    verbose: WORKER_LOGS !== "",
    main: "test/state/workerd/main.ts",
    miniflare: {
      compatibilityDate: wranglerSetting("compatibility_date"),
      compatibilityFlags: wranglerSetting("compatibility_flags"),
      bindings: {
        TOOLWEIR_SECRET: SECRET,
        TOOLWEIR_ADMIN_TOKEN: "test-admin-token-0123456789-0123456789",
        WORKER_LOGS,
      },
      durableObjects: Object.fromEntries(objects),
      kvNamespaces: ["OAUTH_KV"],
      modulesRules: [{ type: "Text", include: ["**/*.sql"] }],
    },
  });
}
