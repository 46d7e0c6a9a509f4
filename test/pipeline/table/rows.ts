// The table's rows. The first three groups have the keys of the product's own lists, and the test holds them to that.

import { expect } from "vitest";
import { tenantOfKey } from "../../../src/state/tenant-id.ts";
import { setRules } from "../../support/shop.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";
import type { Cell, Route, Row } from "./cell.ts";
import { bodySent, historyOf, refused, wasNotSent, wentThrough } from "./checks.ts";
import { argumentsOf, clientOf } from "./routes.ts";
import { CALLS_PER_MINUTE } from "./world.ts";

export const SECRETS = { password: "named-secret-0123456789", pin: "positioned-secret-9876543210" };

/** For each account, what its history held when the guarded request arrived. */
const historyOnArrival = new WeakMap<object, unknown[]>();

const asksFirst = refused("confirmation_required", /needs confirmation|Allow \w+\?/);
const waitsForOwner = refused("confirmation_required", /console\/approvals\//);
const inThreeDays = new Date(Date.now() + 3 * 86_400_000).toUTCString().slice(0, 3);

export const CALLER_ROWS = {
  // The edge turns a suspended tenant away too, so only a call that is under way already meets the guard itself.
  suspension: { trip: suspend, check: refused("policy", "This tenant is suspended") },
  rate: { trip: useUpTheMinute, check: refused("rate_limited", "calls for the minute") },
  selectors: {
    headers: ({ tool }) => ({ "x-mcp-exclude-tools": tool }),
    check: refused("policy", "this connection excludes it"),
  },
} satisfies Record<string, Row>;

export const REQUEST_ROWS = {
  masks: { fields: { note: "abc****wxyz" }, check: refused("invalid_arguments", "body.note holds a masked value") },
  lock: { fields: { isAdmin: true }, check: refused("policy", "body.is_admin is new in the API") },
  repeat: {
    async trip(cell, send) {
      const earlier = cell.account.received.length;
      await (cell.route.isInnerCall ? callDirectly(cell) : send());
      expect(cell.account.received).toHaveLength(earlier + 1);
    },
    check(ending) {
      wasNotSent(ending);
      expect(ending.answer.text).toMatch(/repeats an earlier (one|write)|were not sent again|has already been undone/);
    },
  },
  freeze: { trip: freeze, check: refused("policy", "Writes are frozen by the account's owner") },
  staleRules: { trip: leaveStaleRule, check: refused("policy", /is corrected: No tool is named retired_tool/) },
  watch: {
    trip: rule(({ tool }) => `blocked_operations: ${tool} (watch)`),
    async check(ending) {
      wentThrough(ending);
      const [latest] = await historyOf(ending);
      expect(latest.watched).toEqual([`blocked_operations: ${ending.route.tool}`]);
    },
  },
  hooks: {
    trip: ({ account }) => Object.assign(account, { verdict: { refuse: "Not this item" } }),
    check: refused("policy", "Not this item (the operator's guard)"),
  },
  // This row and `confirmation` name toolweir_task or toolweir_undo where they can. The rule kinds name the tool itself.
  rules: {
    trip: rule(({ onBehalfOf, tool }) => `blocked_operations: ${onBehalfOf ?? tool}`),
    check: refusedBy("blocked_operations"),
  },
  spelling: { fields: { Note: "other" }, check: refused("invalid_arguments", "body.note is given twice") },
  totals: {
    async trip(cell) {
      await rule(({ tool }) => `daily_total(${tool}.body.quantity): 9`)(cell);
      await callDirectly(cell, { note: "an earlier call" });
    },
    check: refused("policy", /5 on top of today's 5 is over the limit of 9/),
  },
  confirmation: { trip: rule(({ onBehalfOf, tool }) => `confirm_operations: ${onBehalfOf ?? tool}`), check: asksFirst },
} satisfies Record<string, Row>;

export const RULE_ROWS = {
  blocked_operations: {
    trip: rule(({ tool }) => `blocked_operations: ${tool}`),
    check: refusedBy("blocked_operations"),
  },
  confirm_operations: { trip: rule(({ tool }) => `confirm_operations: ${tool}`), check: asksFirst },
  read_only: limit("read_only", true),
  max_writes_per_hour: limit("max_writes_per_hour", 0),
  max_daily_budget_per_campaign: limit("max_daily_budget_per_campaign", 49),
  max_daily_budget_increase_pct: limit("max_daily_budget_increase_pct", 20),
  max_lifetime_budget_per_campaign: limit("max_lifetime_budget_per_campaign", 499),
  allowed_operations: limit("allowed_operations", "get_*"),
  approve_operations: { trip: rule(({ tool }) => `approve_operations: ${tool}`), check: waitsForOwner },
  confirm_irreversible: { trip: rule(() => "confirm_irreversible: true"), check: asksFirst },
  approve_irreversible: { trip: rule(() => "approve_irreversible: true"), check: waitsForOwner },
  undo_own_only: limit("undo_own_only", true),
  write_hours: limit("write_hours", `${inThreeDays} 09:00-17:00 UTC`),
  max_calls_per_hour: {
    trip: rule(({ tool }) => `max_calls_per_hour(${tool}): 0`),
    check: refusedBy("max_calls_per_hour"),
  },
  max: onField("max", "quantity", 4),
  min: onField("min", "quantity", 6),
  allowed: onField("allowed", "note", "fancy"),
  blocked: onField("blocked", "labels", "b"),
  max_items: onField("max_items", "labels", 1),
  max_change_pct: onField("max_change_pct", "quantity", 20),
  confirm_above: { ...onField("confirm_above", "quantity", 4), check: asksFirst },
  approve_above: { ...onField("approve_above", "quantity", 4), check: waitsForOwner },
  daily_total: onField("daily_total", "quantity", 4),
  monthly_total: onField("monthly_total", "quantity", 4),
} satisfies Record<string, Row>;

/** What every call passes besides the guards. */
export const STAGE_ROWS = {
  validation: { fields: { quantity: "many" }, check: refused("invalid_arguments", "body.quantity") },
  hide: {
    fields: { internal: "from the model" },
    check: (ending) => expect(bodySent(ending)).not.toHaveProperty("internal"),
  },
  force: {
    fields: { source: "from the model" },
    check: (ending) => expect(bodySent(ending)).toHaveProperty("source", "operator"),
  },
  "redaction of a reply": {
    trip: ({ account }) => Object.assign(account, { reply: { ...SECRETS, label: "from the upstream" } }),
    check(ending) {
      wentThrough(ending);
      expect(ending.answer.text).toContain("from the upstream");
      for (const secret of Object.values(SECRETS)) expect(ending.answer.text).not.toContain(secret);
    },
  },
  "redaction of an error": {
    trip: ({ account }) => Object.assign(account, { rejection: `Turned down: password=${SECRETS.password}` }),
    check({ answer, sent }) {
      expect(sent).toHaveLength(1);
      expect(answer).toMatchObject({ isError: true, text: expect.stringContaining("Turned down") });
      expect(answer.text).not.toContain(SECRETS.password);
    },
  },
  // The upstream reads the history before it answers. A later round or a task has the entry of the write it belongs to.
  "on record before it is sent": {
    trip(cell) {
      cell.account.onReceived = async () => {
        historyOnArrival.set(cell.account, await historyOf(cell));
      };
    },
    check(ending) {
      wentThrough(ending);
      expect(historyOnArrival.get(ending.account)).toMatchObject([{ in_flight: true }]);
    },
  },
  idempotencyHeader: {
    check(ending) {
      wentThrough(ending);
      expect(ending.sent[0]!.headers["idempotency-key"]).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
    },
  },
} satisfies Record<string, Row>;

export const ROWS = { ...CALLER_ROWS, ...REQUEST_ROWS, ...RULE_ROWS, ...STAGE_ROWS };

/** Saves one rule as the tenant's strategy. */
function rule(textFor: (route: Route) => string) {
  return ({ worker, account, route }: Cell) => setRules(worker, account.key, textFor(route));
}

/** A refusal cites its rule in brackets. */
function refusedBy(kind: string) {
  return refused("policy", new RegExp(`\\(${kind}[,()]`));
}

/** The row of a rule that names no tool. */
function limit(kind: string, value: number | boolean | string): Row {
  return { trip: rule(() => `${kind}: ${value}`), check: refusedBy(kind) };
}

/** The row of a rule on one field of the body. */
function onField(kind: string, field: string, value: number | string): Row {
  return { trip: rule(({ tool }) => `${kind}(${tool}.body.${field}): ${value}`), check: refusedBy(kind) };
}

async function callDirectly(cell: Cell, fields: object = {}): Promise<void> {
  const client = await clientOf(cell, { capabilities: { elicitation: {} } });
  const { id, body } = argumentsOf(cell);
  const { isError, text } = await client.call(cell.route.tool, { id, body: { ...body, ...fields } });
  expect(isError, text).toBe(false);
}

async function suspend(cell: Cell): Promise<void> {
  const { worker, account } = cell;
  // A tenant exists from its first request, which some routes have not made yet.
  await historyOf(cell);
  const response = await fetch(`${worker.url}/admin/v1/tenants/${await tenantOfKey(account.key)}/suspension`, {
    method: "PUT",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  expect(await response.json()).toMatchObject({ suspended: true });
}

async function freeze({ worker, account }: Cell): Promise<void> {
  const headers = { authorization: `Bearer ${account.key}` };
  expect((await fetch(`${worker.url}/api/v1/freeze`, { method: "PUT", headers })).status).toBe(200);
}

async function useUpTheMinute(cell: Cell): Promise<void> {
  const client = await clientOf(cell);
  for (let calls = 0; calls <= CALLS_PER_MINUTE; calls++)
    if ((await client.call("toolweir_history")).outcome.code === "rate_limited") return;
  throw new Error(`More than ${CALLS_PER_MINUTE} calls were let through in a minute.`);
}

/** Leaves the tenant with a rule about the route's connector that names a tool which no connector has. */
async function leaveStaleRule(cell: Cell): Promise<void> {
  const { worker, account, route } = cell;
  if (route.connector === "remote") {
    await setRules(worker, account.key, "blocked_operations: retired_tool");
    account.listing = "without retired_tool";
    await (await clientOf(cell)).tools();
    return;
  }
  // A REST tool goes only with a new deployment. But while a server cannot be listed, an unknown name can be saved.
  account.listing = "failing";
  await setRules(worker, account.key, "blocked_operations: get_item, retired_tool");
  account.listing = "without retired_tool";
}
