import { activate } from "./core/active.ts";
import type { Catalog } from "./core/catalog.ts";
import type { Config } from "./core/config/types.ts";
import type { Env } from "./core/env.ts";
import { createDeployment } from "./deployment.ts";
import { route } from "./edge/router.ts";

export { Session } from "./mcp/session.ts";
export { Directory } from "./state/directory.ts";
export { Tenant } from "./state/tenant/tenant.ts";

export interface Worker {
  fetch(request: Request, env: Env, context: ExecutionContext): Promise<Response>;
}

/** The Worker's handler, from the config and the catalog that `toolweir build` compiled from it. Call it once. */
export function createWorker(config: Config, catalog: Catalog): Worker {
  const deployment = createDeployment(config, catalog);
  activate(deployment);
  return {
    fetch: (request, env, context) =>
      route({
        deployment,
        env,
        context,
        request,
        url: new URL(request.url),
        requestId: crypto.randomUUID(),
        waitUntil: (work) => context.waitUntil(work),
      }),
  };
}
