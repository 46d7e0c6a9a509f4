import type { Prepared, Tool } from "../core/connector.ts";
import type { Outcome } from "../core/outcome.ts";
import type { Scope } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import type { CallRedaction } from "./redaction.ts";

/** How a call arrived. `lookup` is a read that a guard or a connector's hook makes on a write's behalf. */
export type Via = "direct" | "lean" | "console" | "undo" | "step" | "lookup";

export interface CallRequest {
  scope: Scope;
  tool: Tool;
  arguments: JsonObject;
  via: Via;
  /** Who has already confirmed it: a person in the console, or whoever confirmed the tool that this is a step of. */
  confirmedBy?: "caller" | "person";
  /** The action that it reverses. */
  undoes?: string;
  /** Stop at the confirmation, whether or not one is needed. */
  previewOnly?: boolean;
}

/** Our own arguments, which are never sent. */
export interface Controls {
  select?: string;
  confirm?: string;
  idempotencyKey?: string;
}

/** A request inside the pipeline. */
export interface Call extends CallRequest {
  controls: Controls;
  redaction: CallRedaction;
  /** Sends another call through the whole pipeline. */
  reenter(request: CallRequest): Promise<Outcome>;
  /** Time spent waiting for the upstream. */
  upstreamMs: number;
  /** It was admitted, and so has its row in the history. */
  settled?: boolean;
}

/** A call whose request is worked out, and will not change. */
export interface ReadyCall extends Call {
  /** The arguments exactly as they will be sent. */
  args: JsonObject;
  prepared: Prepared;
  /** What the GET on the same path said, so that two guards share one read. */
  current?: Promise<Outcome>;
}
