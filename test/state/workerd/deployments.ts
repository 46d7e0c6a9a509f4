import type { Config } from "../../../src/index.ts";
import { shopConfig } from "../../support/shop.ts";

/** Never contacted: the shop answers through its `serve` hook, which `useDeployment` adds. */
const BASE_URL = "http://127.0.0.1";

/** The configs that the tests choose from. Compiling needs Node, so `global-setup.ts` compiles them all ahead. */
export const DEPLOYMENTS = {
  plain: shopConfig(BASE_URL),
  withRun: shopConfig(BASE_URL, {
    tools: [
      {
        name: "refund_once",
        description: "Refunds one order.",
        effect: "write",
        input: { type: "object" },
        run: (_args, context) => context.call("refund_order", { id: "1" }),
      },
    ],
  }),
  oauth: shopConfig(BASE_URL, { verify: { route: "GET /me" } }, { oauth: true }),
  lean: shopConfig(BASE_URL, {}, { surface: "lean" }),
  auditedReads: shopConfig(BASE_URL, {}, { auditReads: true, limits: { unusedTenantMs: 2000 } }),
  shortHistory: shopConfig(BASE_URL, {}, { limits: { historyEntries: 10, historyDays: 30 } }),
} satisfies Record<string, Config>;

export type DeploymentName = keyof typeof DEPLOYMENTS;
