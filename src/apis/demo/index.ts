import type { ConnectorConfig, Operation } from "../../index.ts";
import openapi from "./openapi.json" with { type: "json" };
import { serve } from "./serve.ts";

const budget: Operation["budget"] = { daily: "body.daily_budget", lifetime: "body.lifetime_budget", unit: "currency" };

/**
 * A small ad-campaign API that runs inside the Worker. Any key opens an account of its own.
 *
 * @example
 * ```ts
 * import { defineConfig } from "toolweir";
 * import { demo } from "toolweir/demo";
 *
 * export default defineConfig({ connectors: [demo()] });
 * ```
 */
export function demo(): ConnectorConfig {
  return {
    id: "demo",
    openapi,
    serve,
    verify: { route: "GET /me" },
    localUnlessEnv: "TOOLWEIR_ALLOW_DEMO",
    notice: () => "This is demo data: no real campaign or money is involved.",
    undoCreates: true,
    operations: {
      "POST /campaigns": { budget },
      "PATCH /campaigns/{id}": { budget },
      "POST /campaigns/{id}/pause": { undo: { tool: "resume_campaign" } },
      "POST /campaigns/{id}/resume": {
        undo: { tool: "pause_campaign", caveats: ["Money spent meanwhile stays spent."] },
      },
      "POST /webhook/rotate": { effect: "destructive", showOnce: ["secret"] },
    },
  };
}

export default demo;
