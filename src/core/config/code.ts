import type { Json, JsonObject } from "../../lib/json.ts";
import type { Effect, ToolRules } from "./types.ts";

/**
 * A tool declared in code. It has `request` or `run`, never both.
 *
 * @example
 * ```ts
 * import type { CodeTool } from "toolweir";
 *
 * const getInvoice: CodeTool = {
 *   name: "get_invoice",
 *   description: "Read one invoice.",
 *   effect: "read",
 *   input: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
 *   request: ({ id }) => ({ method: "GET", path: "/invoices/{id}", params: { id } }),
 * };
 * ```
 */
export interface CodeTool extends ToolRules {
  name: string;
  title?: string;
  description: string;
  /** A JSON Schema for an object. */
  input: JsonObject;
  effect: Effect;
  /** The toolsets it belongs to. */
  tags?: string[];
  /** Not listed, and reachable only through `context.call`. */
  internal?: boolean;
  /** Builds the one HTTP request that the call sends. It runs before the guards, so it can call reads only. */
  request?(args: JsonObject, context: ToolContext): RequestPlan | Promise<RequestPlan>;
  /** Computes the result from other tools. A read can call reads only. */
  run?(args: JsonObject, context: ToolContext): Promise<Json>;
}

/**
 * The HTTP request that a code tool's `request` asks for. The base URL and the credential are added when it is sent.
 *
 * @example
 * ```ts
 * import type { RequestPlan } from "toolweir";
 *
 * // Sent as POST /invoices/in_42/refunds, with the form body amount=500.
 * const plan: RequestPlan = {
 *   method: "POST",
 *   path: "/invoices/{id}/refunds",
 *   params: { id: "in_42" },
 *   body: { amount: 500 },
 *   encoding: "form",
 * };
 * ```
 */
export interface RequestPlan {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** A template such as `/product/{number}`. Values go in `params`, where they are checked and encoded. */
  path: string;
  params?: JsonObject;
  query?: JsonObject;
  /** Guards see the body as the argument `body`, so a rule can name one of its fields. */
  body?: Json;
  encoding?: "json" | "form";
}

/**
 * What a tool's `request`, `run`, `preview` and `undo` functions are given: facts about the call, and a way to call the
 * connector's other tools.
 *
 * @example
 * ```ts
 * import { isObject, type JsonObject, type ToolContext } from "toolweir";
 *
 * async function customerOfInvoice({ id }: JsonObject, context: ToolContext) {
 *   const invoice = await context.call("get_invoice", { id });
 *   return isObject(invoice) ? context.call("get_customer", { id: invoice.customer }) : null;
 * }
 * ```
 */
export interface ToolContext extends CallInfo {
  /**
   * Calls a tool of the same connector, by its name without the prefix, through every guard, and gives its data.
   * Anything but success throws, and ends the outer call with that outcome unless it is caught.
   */
  call(tool: string, args?: JsonObject): Promise<Json>;
  /** Takes a write as far as its confirmation, and sends nothing. `token` is absent when a person must approve. */
  preview(tool: string, args: JsonObject): Promise<{ token?: string; expiresAt: string; detail?: Json }>;
}

/**
 * Facts about the call in progress, for a connector's `present` and `notice` hooks.
 *
 * @example
 * ```ts
 * import type { CallInfo } from "toolweir";
 *
 * function notice({ anonymous }: CallInfo): string | undefined {
 *   return anonymous ? "No key was given, so this is the shared sandbox account." : undefined;
 * }
 * ```
 */
export interface CallInfo {
  /** The tool's name without the connector's prefix. */
  tool: string;
  arguments: JsonObject;
  /**
   * Who is calling. `tenant` is as `toolweir tenants list` shows it, and `key` is an id that the history also uses, never
   * the key itself.
   */
  caller: { tenant: string; role: "owner" | "agent"; key: string; label?: string; user?: string; claims?: JsonObject };
  /** Whether the connector's `anonymous` credential is in use. */
  anonymous: boolean;
  variables: Record<string, string | undefined>;
  /**
   * Makes an opaque stand-in for a secret, which is safe to show to the model. This tenant can pass it in any of the
   * connector's `secretArguments`, in the secret's place.
   */
  handle(secret: string): Promise<string>;
}

/**
 * The call that undoes a write.
 *
 * @example
 * ```ts
 * import type { Reversal } from "toolweir";
 *
 * // Undoes resume_campaign, by pausing with the same arguments.
 * const undo: Reversal = { tool: "pause_campaign", caveats: ["Money spent meanwhile stays spent."] };
 * ```
 */
export interface Reversal {
  /** A tool of the same connector, by its name without the prefix. */
  tool: string;
  /** When unset, the undo is called with the arguments of the write itself. */
  arguments?: JsonObject;
  caveats?: string[];
  /**
   * What the write changed, which lets an undo notice later edits and check its own work. `read` is a call that returns
   * an object with the fields of `before`. Without `after`, it is called once the write has succeeded, to learn their
   * new values.
   */
  change?: { read: { tool: string; arguments: JsonObject }; before: JsonObject; after?: JsonObject };
}

/**
 * Works out how to undo a write. It runs just before the write, while the old values can still be read, and can call
 * reads only. If it throws or returns `undefined`, the write goes ahead and cannot be undone.
 *
 * @example
 * ```ts
 * import { type Capture, isObject } from "toolweir";
 *
 * const restoreDueDate: Capture = async ({ id }, context) => {
 *   const invoice = await context.call("get_invoice", { id });
 *   return isObject(invoice) ? { tool: "set_due_date", arguments: { id, due: invoice.due } } : undefined;
 * };
 * ```
 */
export type Capture = (args: JsonObject, context: ToolContext) => Promise<Reversal | undefined>;

type GuardVerdict = undefined | { refuse: string } | { confirm: "caller" | "person" | "owner" };

/** A rule in code, for reads and writes. It can call reads. If it throws, the call is refused. */
export type Guard = (args: JsonObject, context: ToolContext) => GuardVerdict | Promise<GuardVerdict>;

/**
 * An upstream's HTTP reply, as a connector's `failure` hook sees it.
 *
 * @example
 * ```ts
 * import { isObject, type UpstreamReply } from "toolweir";
 *
 * // For an API that reports errors as a 200 with { "ok": false, "error": "…" }.
 * function failure({ data }: UpstreamReply) {
 *   return isObject(data) && data.ok === false ? { message: String(data.error) } : undefined;
 * }
 * ```
 */
export interface UpstreamReply {
  tool: string;
  status: number;
  headers: Headers;
  /** The parsed body, or its text when it is not JSON. */
  data: Json | undefined;
}

/**
 * An upstream's error, as a connector's `failure` hook describes it. A field that the hook leaves out is looked for in
 * the reply's body, as it is when there is no hook.
 *
 * @example
 * ```ts
 * import type { Problem } from "toolweir";
 *
 * const declined: Problem = { message: "The card was declined.", code: "card_declined" };
 * ```
 */
export interface Problem {
  message: string;
  code?: string;
  detail?: string;
  /** For a write of which some happened, or which may have happened. Neither is sent again unasked. */
  status?: "partial" | "unknown";
}

/**
 * An MCP prompt that a connector offers: a message template that a person picks in their client.
 *
 * @example
 * ```ts
 * import type { Prompt } from "toolweir";
 *
 * const chaseOverdue: Prompt = {
 *   name: "chase_overdue",
 *   description: "Draft reminders for a customer's overdue invoices.",
 *   arguments: [{ name: "customer", description: "The customer's id", required: true }],
 *   text: ({ customer }) => `List the overdue invoices of ${customer}, and draft a reminder for each.`,
 * };
 * ```
 */
export interface Prompt {
  name: string;
  description: string;
  arguments?: { name: string; description: string; required?: boolean }[];
  text(args: Record<string, string>): string;
}

export type Serve = (request: Request, store: Store) => Promise<Response>;

/**
 * Small JSON values that a connector's `serve` hook keeps for the calling tenant. Both methods throw during the
 * `verify` request, because the tenant is not known until the key has been verified.
 *
 * @example
 * ```ts
 * import type { Store } from "toolweir";
 *
 * async function serve(request: Request, store: Store): Promise<Response> {
 *   if (request.method === "POST") await store.update("visits", (count) => Number(count ?? 0) + 1);
 *   return Response.json({ visits: (await store.get("visits")) ?? 0 });
 * }
 * ```
 */
export interface Store {
  get(key: string): Promise<Json | undefined>;
  /** Replaces a value atomically. `change` runs again if another request got there first. */
  update(key: string, change: (current: Json | undefined) => Json): Promise<void>;
}
