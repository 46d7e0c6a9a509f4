import { activate } from "./core/active.ts";
import type { Catalog } from "./core/catalog.ts";
import type { Config } from "./core/config/types.ts";
import type { Env } from "./core/env.ts";
import { createDeployment } from "./deployment.ts";
import { serve } from "./edge/router.ts";
import { loadSecrets } from "./edge/settings.ts";

/**
 * The Durable Object that holds one session of a client on a 2025 revision of MCP. The Worker's entry must export it.
 *
 * @example
 * ```ts
 * // In wrangler.toml, bind it as { name = "SESSION", class_name = "Session" }.
 * export { Session } from "toolweir/worker";
 * ```
 */
export { Session } from "./mcp/session.ts";
/**
 * The Durable Object that lists the tenants, and counts new tenants and sessions by address. The Worker's entry must
 * export it.
 *
 * @example
 * ```ts
 * // In wrangler.toml, bind it as { name = "DIRECTORY", class_name = "Directory" }.
 * export { Directory } from "toolweir/worker";
 * ```
 */
export { Directory } from "./state/directory.ts";
/**
 * The Durable Object that holds one tenant's strategy, history, totals, keys and credentials. The Worker's entry must
 * export it.
 *
 * @example
 * ```ts
 * // In wrangler.toml, bind it as { name = "TENANT", class_name = "Tenant" }.
 * export { Tenant } from "toolweir/worker";
 * ```
 */
export { Tenant } from "./state/tenant/tenant.ts";

/**
 * The handler that `createWorker` returns. Export it as the default, or wrap it to serve routes of your own.
 *
 * @example
 * ```ts
 * import type { Worker } from "toolweir/worker";
 *
 * function withRobotsTxt(gateway: Worker): Worker {
 *   return {
 *     async fetch(request, env, context) {
 *       if (new URL(request.url).pathname === "/robots.txt") return new Response("User-agent: *\nDisallow: /\n");
 *       return gateway.fetch(request, env, context);
 *     },
 *   };
 * }
 * ```
 */
export interface Worker {
  fetch(request: Request, env: Env, context: ExecutionContext): Promise<Response>;
}

/**
 * Makes the Worker's handler from the config and the catalog that `toolweir build` compiled from it. Call it once, at
 * the top level of the entry, because the Durable Objects learn the config from this call too.
 *
 * @example
 * ```ts
 * import { createWorker } from "toolweir/worker";
 * import catalog from "../.toolweir/catalog.js";
 * import config from "../toolweir.config.ts";
 *
 * export { Directory, Session, Tenant } from "toolweir/worker";
 * export default createWorker(config, catalog);
 * ```
 */
export function createWorker(config: Config, catalog: Catalog): Worker {
  const deployment = createDeployment(config, catalog);
  activate(deployment);
  return {
    async fetch(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
      const loading = loadSecrets(env, config);
      if (loading) await loading;
      return serve({
        deployment,
        env,
        context,
        request,
        url: new URL(request.url),
        requestId: crypto.randomUUID(),
        waitUntil: (work) => context.waitUntil(work),
      });
    },
  };
}
