import type { Json, JsonObject } from "../../lib/json.ts";
import type { Effect, ToolRules } from "./types.ts";

/** A tool declared in code. It has `request` or `run`, never both. */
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

export interface RequestPlan {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** A template such as `/product/{number}`. Values go in `params`, where they are checked and encoded. */
  path: string;
  params?: JsonObject;
  query?: JsonObject;
  /** Guards see it as the argument `body`. */
  body?: Json;
  encoding?: "json" | "form";
}

export interface ToolContext extends CallInfo {
  /**
   * Calls a tool of the same connector, by its name without the prefix, through every guard, and gives its data.
   * Anything but success throws, and ends the outer call with that outcome unless it is caught.
   */
  call(tool: string, args?: JsonObject): Promise<Json>;
  /** Takes a write as far as its confirmation, and sends nothing. `token` is absent when a person must approve. */
  preview(tool: string, args: JsonObject): Promise<{ token?: string; expiresAt: string; detail?: Json }>;
}

export interface CallInfo {
  /** The tool's name without the connector's prefix. */
  tool: string;
  arguments: JsonObject;
  /** Whether the connector's `anonymous` credential is in use. */
  anonymous: boolean;
  variables: Record<string, string | undefined>;
  /** An opaque stand-in for a secret. One of this tenant's `secretArguments` accepts it in the secret's place. */
  handle(secret: string): Promise<string>;
}

/** The call that undoes a write. */
export interface Reversal {
  /** A tool of the same connector, by its name without the prefix. */
  tool: string;
  /** Unset: the arguments of the write itself. */
  arguments?: JsonObject;
  caveats?: string[];
  /**
   * Lets an undo notice later edits and check its own work: `read` returns an object with these fields. Without
   * `after`, they are read again once the write has succeeded.
   */
  change?: { read: { tool: string; arguments: JsonObject }; before: JsonObject; after?: JsonObject };
}

/** Runs just before a write, and can call reads only. */
export type Capture = (args: JsonObject, context: ToolContext) => Promise<Reversal | undefined>;

export interface UpstreamReply {
  tool: string;
  status: number;
  headers: Headers;
  /** The parsed body, or its text when it is not JSON. */
  data: Json | undefined;
}

/** An upstream's error. Whatever is left out is read from the reply in the usual places. */
export interface Problem {
  message: string;
  code?: string;
  detail?: string;
}

export interface Prompt {
  name: string;
  description: string;
  arguments?: { name: string; description: string; required?: boolean }[];
  text(args: Record<string, string>): string;
}

export type Serve = (request: Request, store: Store) => Promise<Response>;

/** Small JSON values kept for the calling tenant. While a key is being verified there is none, and it throws. */
export interface Store {
  get(key: string): Promise<Json | undefined>;
  /** Replaces a value atomically. `change` runs again if another request got there first. */
  update(key: string, change: (current: Json | undefined) => Json): Promise<void>;
}
