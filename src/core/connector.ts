import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Json, JsonObject } from "../lib/json.ts";
import type { Outlined } from "../lib/outline/outline.ts";
import { isSafeName } from "../lib/tool-alias.ts";
import type { ArgumentSchema } from "./argument-schema.ts";
import type { Hints, ToolDetail } from "./catalog.ts";
import type { Clearance } from "./clearance.ts";
import type { CodeTool, Reversal, ToolContext } from "./config/code.ts";
import type { ConnectorConfig, Effect, Operation } from "./config/types.ts";
import type { Outcome } from "./outcome.ts";
import type { ConnectorAccess, Scope } from "./scope.ts";

/** A source of tools. Connectors know how to send a call, and nothing of whether it may be sent. */
export interface Connector {
  readonly id: string;
  readonly traits: Traits;
  readonly config: ConnectorConfig;
  /** One line on what it is for. */
  readonly about: string;
  /**
   * The tools that this caller has. Throws a `Refusal` when they cannot be listed. With `aside`, the call in hand may be
   * meant for another connector, so a local program that has failed is not waited for.
   */
  tools(scope: ConnectorAccess, freshness?: "aside"): ToolTable | Promise<ToolTable>;
  /** The tools of a caller with a key, found without a request or any bindings. Absent when `traits.listsLive` is set. */
  fixedTools?(): ToolTable;
  /** Works out what would be sent, without sending. Throws a `Refusal` when it cannot be. */
  prepare(draft: Draft): Promise<Prepared>;
}

/** What a connector can do. Code asks these, and never which class a connector is. */
export interface Traits {
  /** Its calls leave toolweir. Our own tools have no upstream, and change one only through another call. */
  hasUpstream: boolean;
  /** It asks its upstream for its tools, so listing them takes time and may fail, and the build has not checked them. */
  listsLive: boolean;
  /** Its replies are usually JSON, so its reads advertise `_select`. */
  repliesInJson: boolean;
  /** A person can sign in to its upstream, in place of storing a key. */
  takesSignIn: boolean;
}

/** By name, in a stable order. */
export type ToolTable = ReadonlyMap<string, Tool>;

export interface Tool {
  readonly connector: Connector;
  /** As the model calls it. */
  readonly name: string;
  /** Where `name` is an alias, the name that it stands for. Calls and rules may use either. */
  readonly formerName?: string;
  /** Without the connector's prefix. */
  readonly localName: string;
  readonly route?: string;
  readonly effect: Effect;
  readonly title: string;
  readonly description: string;
  readonly tags: string[];
  readonly rules: Operation;
  readonly code?: CodeTool;
  readonly detail: ToolDetail;
  readonly schema: ArgumentSchema;
  /** Looks up what `detail.input` refers to as `#/$defs/<name>`. */
  definition(name: string): JsonObject | undefined;
  /** What a successful call gives before the operator's rules and hooks change it, if that is declared. */
  reply?(): Outlined | undefined;
  /** What the build worked out for searches, if it has seen the tool. */
  builtHints?(): Hints | undefined;
  /** Why the tool's own budget declaration was rejected. */
  readonly budgetProblem?: string;
  /** The tool's own static reversal, used when the config's `undo` gives none. */
  readonly reversal?: Reversal;
  /** Fields of a remote tool's listing that are passed on, such as `outputSchema`. */
  readonly listing?: Partial<ListedTool>;
  /** Its server means it for an app's widget, and not for the model. */
  readonly isWidgetOnly?: boolean;
  /** The lock does not have it as it is now, so it is hidden and refused. Rules may still name it. */
  readonly isHeld?: boolean;
}

export function namesOf({ name, formerName }: Pick<Tool, "name" | "formerName">): string[] {
  return formerName === undefined ? [name] : [name, formerName];
}

/** A table's tool by either of its names. */
export function toolNamed(table: ToolTable, name: string): Tool | undefined {
  return isSafeName(name) ? table.get(name) : table.values().find((tool) => namesOf(tool).includes(name));
}

/** Whether the model can neither see nor call a tool. It keeps its name, so rules and reversals may still name it. */
export function isInternal({ code, isWidgetOnly }: Tool): boolean {
  return Boolean(code?.internal || isWidgetOnly);
}

/** A call whose arguments are canonical. */
export interface Draft {
  /** Our own tools make further calls with it. A connector with an upstream reads it only as `ConnectorAccess`. */
  scope: Scope;
  tool: Tool;
  args: JsonObject;
  /** The `_select` expression, for a tool that sizes its result by what will be shown. */
  select?: string;
  /** The `_confirm` token, for a tool that passes it on. */
  confirm?: string;
  /** The `_idempotency_key`, for a tool that passes it on. */
  idempotencyKey?: string;
  /** From `_next`: the path and query to ask for, which an earlier reply of this tool gave as its `nextPage`. */
  page?: string;
  /** What the connector's hooks are given while the call is prepared. It can call reads only. */
  context(): ToolContext;
}

export interface Prepared {
  /** The arguments as the upstream will understand them, where that is not `Draft.args`. Guards judge these. */
  guarded?: JsonObject;
  /** An argument that is text whose fields could not be read, and why. No rule on those fields can pass it. */
  unread?: { argument: string; reason: string };
  /** The request as it will be sent, where different arguments can lead to the same one. It is a write's identity. */
  request?: Json;
  /** What a confirmation is bound to, where code made the request and the arguments alone do not fix it. */
  plan?: Json;
  /** What would be sent, in a line, such as `DELETE /monitors/7`. */
  summary: string;
  /** The query string that would be sent, less any credential. It is not redacted, and `summary` leaves it out. */
  query?: string;
  /**
   * Every form in which the credential leaves, so that an echo of it can be scrubbed. `send` adds to this very list when
   * it renews a token or signs a request.
   */
  secrets: string[];
  /** The longest that `send` can take. */
  timeoutMs: number;
  /** Whether the client's cancellation should reach the upstream even for a write. */
  cancellable?: boolean;
  /** Never rejects: whatever goes wrong is a reply. */
  send(clearance: Clearance): Promise<RawReply | Relayed>;
}

/** What an upstream said. It is no `Outcome`, so it cannot be shown, logged or stored until redaction has made one. */
export interface RawReply {
  raw: Outcome;
  /** The path and query of a read's next page. It may hold a secret, so it leaves only sealed. */
  nextPage?: string;
}

/** An outcome of our own, or of another call, which has redacted it already. */
export interface Relayed {
  redacted: Outcome;
}
