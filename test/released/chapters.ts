import { text } from "../connectors/remote/server.ts";
import type { ConnectOptions, McpClient } from "../support/mcp.ts";
import { putStrategy, setRules } from "../support/shop.ts";
import { CALLS_PER_MINUTE, type Deployment } from "./deployment.ts";
import type { Transcript } from "./transcript.ts";

export interface Stage {
  deployment: Deployment;
  transcript: Transcript;
  /** Connects as a new tenant, unless a key is given. */
  connect(options?: ConnectOptions): Promise<McpClient>;
}

const LEAN = { "x-mcp-surface": "lean" };

/** The calls behind each snapshot, by the snapshot's name. */
export const CHAPTERS: Record<string, (stage: Stage) => Promise<void>> = {
  async lean({ deployment, transcript: t, connect }) {
    deployment.entities.set("/campaigns/lean", { id: "lean", name: "Spring" });
    const client = await connect({ headers: LEAN });
    await t.call("Status on first use", client, "status");
    await t.call("Search in plain words", client, "search", { query: "pause a campaign" });
    await t.call("Search for a tool's name", client, "search", { query: "refund_order" });
    await t.call("Search that finds nothing", client, "search", { query: "zebra" });
    await t.call("Comparison of servers", client, "search", { query: "list", compare: true });
    await t.call("Auth with the caller's key", client, "auth", { server: "shop" });
    await t.call("Auth with no credential stored", client, "auth", { server: "billing" });
    await t.call("Auth with no credential needed", client, "auth", { server: "builds" });
    await t.call("Shapeshift without a session", client, "shapeshift", { server: "shop" });
    await t.call("Shapeshift to an unknown server", client, "shapeshift", { server: "shops" });
    await t.call("Call", client, "call", {
      tool: "update_campaign",
      arguments: { id: "lean", body: { name: "Fall" } },
    });
    await t.call("Call of an unknown tool", client, "call", { tool: "get_campain" });
    await t.call("Call with invalid arguments", client, "call", { tool: "get_campaign" });
    await setRules(deployment.worker, client.key, "max_writes_per_hour: 10", "blocked_operations: delete_*");
    const session = await connect({ key: client.key, headers: LEAN, generation: "legacy" });
    await t.call("Shapeshift in a session", session, "shapeshift", { server: "shop", tools: ["get_campaign"] });
    await t.call("Status with a mount and rules", session, "status");
    await t.call("Unmounting", session, "shapeshift");
  },

  async refusals({ transcript: t, connect }) {
    const client = await connect();
    await t.call("A missing argument", client, "get_campaign");
    await t.call("An unknown argument", client, "get_campaign", { id: "1", idd: "1" });
    await t.call("Invalid values", client, "create_campaign", { body: { status: "on", daily_budget: "much" } });
    await t.call("A path that escapes", client, "get_campaign", { id: ".." });
    t.add("An unknown tool", (await client.request("tools/call", { name: "get_campain" })).error.message);

    for (const [name, value] of [
      ["Readonly", "true"],
      ["Toolsets", "ads"],
      ["Tools", "get_me"],
      ["Exclude-Tools", "ping"],
    ]) {
      await t.call(`X-MCP-${name}: ${value}`, await connect({ headers: { [`x-mcp-${name}`]: value! } }), "ping");
    }

    await client.call("ping", { body: { n: 1 }, _idempotency_key: "once" });
    await t.call("An idempotency key used for another call", client, "ping", {
      body: { n: 2 },
      _idempotency_key: "once",
    });
    await t.call("No stored credential", client, "list_invoices");
    await t.call("A connector that cannot do its job", client, "sum_invoices");
    t.add("No key", (await (await connect({ key: null })).request("tools/list")).error.message);

    const flood = await connect();
    for (let n = 0; n < CALLS_PER_MINUTE; n++) await flood.call("get_me");
    await t.call("The rate limit", flood, "get_me");
  },

  async strategy({ deployment, transcript: t, connect }) {
    deployment.entities.set("/ads/1", { id: "1", spend: 100 });
    const refund = (amount?: number) => ({ id: "1", body: { amount } });
    const cases: [rule: string, tool: string, args: object, earlier?: object][] = [
      ["blocked_operations: refund_*", "refund_order", refund(1)],
      ["confirm_operations: refund_order", "refund_order", refund(1)],
      ["read_only: true", "refund_order", refund(1)],
      ["max_writes_per_hour: 1", "refund_order", refund(2), refund(1)],
      ["max(refund_order.body.amount): 100", "refund_order", refund(101)],
      ["max(refund_order.body.amount): 100", "refund_order", refund()],
      ["daily_total(refund_order.body.amount): 100", "refund_order", refund(60), refund(50)],
      ["max_daily_budget_per_campaign: 500", "update_ad", { id: "1", body: { spend: 501 } }],
      ["max_lifetime_budget_per_campaign: 500", "update_ad", { id: "1", body: { total: 501 } }],
      ["max_daily_budget_increase_pct: 20", "update_ad", { id: "1", body: { spend: 121 } }],
      ["max_daily_budget_increase_pct: 20", "update_ad", { id: "none", body: { spend: 121 } }],
    ];
    for (const [rule, tool, args, earlier] of cases) {
      const client = await connect();
      await setRules(deployment.worker, client.key, rule);
      if (earlier) await client.call(tool, earlier);
      await t.call(rule, client, tool, args);
    }
  },

  async confirmation({ deployment, transcript: t, connect }) {
    deployment.entities.set("/campaigns/old", { id: "old" });
    const old = { id: "old" };
    const client = await connect();
    const { confirm } = (await t.call("By token", client, "delete_campaign", old)).outcome;
    await t.call("With a token for other arguments", client, "delete_campaign", { id: "new", _confirm: confirm });
    await t.call("With the token", client, "delete_campaign", { ...old, _confirm: confirm });
    await t.call("By a person", client, "delete_archived");
    const eliciting = await connect({ capabilities: { elicitation: {} } });
    const { requestState } = (await t.call("By elicitation", eliciting, "delete_campaign", old)).result;
    const inputResponses = { confirm: { action: "decline" } };
    await t.call("Declined", eliciting, "delete_campaign", old, { requestState, inputResponses });
  },

  async errors({ transcript: t, connect }) {
    const client = await connect();
    await t.call("An API error", client, "pause_campaign", { id: "rejected" });
    await t.call("A key that the API rejects", client, "get_campaign", { id: "forbidden" });
    await t.call("The API's own rate limit", client, "pause_campaign", { id: "busy" });
    await t.call("A remote tool's error", client, "lint");
    await t.call("A read whose connection breaks", client, "get_campaign", { id: "dropped" });
    await t.call("A write that gets an error page", client, "pause_campaign", { id: "crashed" });
    await t.call("A write whose connection breaks", client, "pause_campaign", { id: "dropped" });
    await t.call("The same write again", client, "pause_campaign", { id: "dropped" });
  },

  async notes({ deployment, transcript: t, connect }) {
    deployment.entities.set("/campaigns/notes", { id: "notes", name: "Spring" });
    const client = await connect();
    const rename = { id: "notes", body: { name: "Fall" } };
    await t.call("A recorded action", client, "update_campaign", rename);
    await t.call("A repeat", client, "update_campaign", rename);
    await t.call("An action that cannot be undone", client, "ping");
    await t.call("A write that is accepted and not finished", client, "refund_order", { id: "accepted" });
    await t.call("A cut result", client, "get_campaign", { id: "long" });
    await t.call("A _select that fails", client, "get_campaign", { id: "notes", _select: "abs(name)" });
    await t.call("A secret in a read", client, "get_campaign", { id: "secret" });
    await t.call("A secret withheld from a write", client, "refund_order", { id: "secret" });
    await t.call("A secret shown once", client, "create_key");
    await t.call("A repeat of a secret shown once", client, "create_key");
    await putStrategy(
      deployment.worker,
      client.key,
      "## Goals\n\nGrow.\n\n## Guardrails\n\n- max_writes_per_hour: 50\n",
    );
    await t.call("The reminder", client, "pause_campaign", { id: "notes" });
    // This is for the history, which marks an entry whose arguments were cut.
    await client.call("ping", { body: { text: "long ".repeat(1000) } });
  },

  async undo({ deployment, transcript: t, connect }) {
    deployment.entities.set("/campaigns/undo", { id: "undo", name: "Spring" });
    const client = await connect();
    const act = async (tool: string, args: object = {}) => (await client.call(tool, args)).outcome.action;
    const action = await act("update_campaign", { id: "undo", body: { name: "Fall" } });
    await t.call("The plan", client, "toolweir_undo", { action });
    await t.call("The result", client, "toolweir_undo", { action, apply: true });
    await t.call("Undone already", client, "toolweir_undo", { action, apply: true });
    await t.call("The history", client, "toolweir_history");
    const edited = await act("update_campaign", { id: "undo", body: { name: "Winter" } });
    deployment.entities.get("/campaigns/undo").name = "Summer";
    await t.call("Edited since", client, "toolweir_undo", { action: edited, apply: true });
    await t.call("A plan with caveats", client, "toolweir_undo", {
      action: await act("pause_campaign", { id: "undo" }),
    });
    await t.call("No reversal", client, "toolweir_undo", { action: await act("ping") });
    await t.call("No such action", client, "toolweir_undo", { action: "act_0" });
  },

  async tasks({ deployment, transcript: t, connect }) {
    const client = await connect();
    const id = (await t.call("Started", client, "build")).outcome.task;
    await t.call("The open tasks", client, "toolweir_task");
    await t.call("Still running", client, "toolweir_task", { id });
    await t.call("In the history", client, "toolweir_history", { attempts: true });
    deployment.task = { status: "completed", result: text("Built.") };
    await t.call("Announced on a later call", client, "get_me");
    await t.call("The result", client, "toolweir_task", { id });
    // This is for the history, which marks an entry that has not settled.
    deployment.task = { status: "working" };
    await client.call("build", { again: true });
  },
};
