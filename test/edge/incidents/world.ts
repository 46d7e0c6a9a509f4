// The billing API, with an owner and two agents for each tenant, and a receiver for webhooks.

import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import type { Config, ConnectorConfig } from "../../../src/index.ts";
import { tenantOfKey } from "../../../src/state/tenant-id.ts";
import { change, useBilling } from "../../pipeline/rules/world.ts";
import { connect, type McpClient } from "../../support/mcp.ts";
import { startUpstream, type Upstream } from "../../support/upstream.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";

export const OPERATORS_SECRET = "whsec_c2VjcmV0LWZvci10aGUtb3BlcmF0b3JzLXdlYmhvb2s=";

export const linesIn = (text: string): any[] => text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));

/** A refund's reversal cannot read anything to compare, and a payout has none. */
const CONNECTOR: Partial<ConnectorConfig> = {
  operations: {
    "POST /orders/{id}/refunds": {
      undo: async ({ id }: any) => ({
        tool: "update_customer",
        arguments: { id, body: { note: "refund taken back" } },
      }),
    },
  },
};

export function useIncidents(config: Partial<Config> = {}) {
  let receiver: Upstream;
  beforeAll(async () => {
    receiver = await startUpstream();
  });
  beforeEach(() => receiver.reset());
  afterAll(() => receiver.close());
  const billing = useBilling(CONNECTOR, config, () => ({
    TOOLWEIR_WEBHOOK_URL: `${receiver.url}/operator`,
    TOOLWEIR_WEBHOOK_SECRET: OPERATORS_SECRET,
  }));

  async function admin(method: string, path: string) {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const response = await fetch(`${billing.worker.url}/admin/v1${path}`, { method, headers });
    return { status: response.status, text: await response.text() };
  }

  async function tenant(...rules: string[]) {
    const owner = await billing.ruled(...rules);
    const api = (method: string, path: string, body?: string) => billing.api(owner.key, method, path, body);
    async function agent(label: string) {
      const { text, location } = await api("POST", "/keys", label);
      return Object.assign(await connect(billing.worker, { key: text.trim() }), { id: location!.split("/").at(-1)! });
    }
    async function read(method: string, path: string) {
      const { status, text } = await api(method, path);
      expect(status, text).toBe(200);
      return linesIn(text);
    }
    return {
      owner,
      id: await tenantOfKey(owner.key),
      bad: await agent("Night job"),
      good: await agent("Support"),
      api,
      history: (query = "") => read("GET", `/history?${query}`),
      undo: (query: string) => read("POST", `/undo?${query}`),
    };
  }

  return Object.assign(billing, { admin, tenant, receiver: () => receiver });
}

/** Edits a customer, and gives the action's id. */
export async function edit(client: McpClient, body: object, id = "c1"): Promise<string> {
  const { outcome, text } = await client.call("update_customer", change(body, id));
  expect(outcome.status, text).toBe("ok");
  return outcome.action!;
}

export const statusesOf = (lines: { status: string }[]) => lines.map(({ status }) => status);
