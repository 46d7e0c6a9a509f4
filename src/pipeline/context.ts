import type { CallInfo, ToolContext } from "../core/config/code.ts";
import type { Tool } from "../core/connector.ts";
import { variable } from "../core/env.ts";
import { dataOf, isDone, type Outcome, StepEnded } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { siblingTool } from "./find.ts";
import { handleFor } from "./handles.ts";
import type { Call, CallRequest } from "./types.ts";

/** What a code tool's steps may do beyond reading. */
export interface Steps {
  /** The tool's own intent. Each write step's idempotency key comes from it, so a later round repeats none. */
  intent: string;
  confirmedBy?: CallRequest["confirmedBy"];
  /** Filled with the tools whose writes happened, or may have. */
  written: string[];
}

export function callInfo({ scope, tool }: Call, args: JsonObject): CallInfo {
  const names = tool.connector.config.variables ?? [];
  return {
    tool: tool.localName,
    arguments: args,
    anonymous: scope.caller.kind === "anonymous",
    variables: Object.fromEntries(names.map((name) => [name, variable(scope.env, name)])),
    handle: (secret) => handleFor(scope, tool, secret),
  };
}

/** For hooks that run on a call's behalf, before it is cleared. */
export function readOnlyContext(call: Call, args: JsonObject): ToolContext {
  return contextOf(call, args, "lookup");
}

export function stepContext(call: Call, args: JsonObject, steps?: Steps): ToolContext {
  return contextOf(call, args, call.via === "lookup" ? "lookup" : "step", steps);
}

function contextOf(call: Call, args: JsonObject, via: "lookup" | "step", steps?: Steps): ToolContext {
  let writes = 0;
  return {
    ...callInfo(call, args),
    async call(name: string, stepArgs: JsonObject = {}): Promise<Json> {
      const tool = await sibling(call, name);
      if (tool.effect === "read")
        return dataFrom(tool, await call.reenter({ scope: alone(call.scope), tool, arguments: stepArgs, via }));
      if (!steps)
        throw new Refusal("unavailable", `${call.tool.name} may only read here, and ${tool.name} is a write.`);
      const controls = { _confirm: call.controls.confirm, _idempotency_key: `${steps.intent}:${writes++}` };
      const request = { scope: asStep(call.scope), tool, arguments: { ...stepArgs, ...controls }, via };
      const outcome = await call.reenter({ ...request, confirmedBy: steps.confirmedBy });
      if (isDone(outcome) || outcome.status === "unknown") steps.written.push(tool.name);
      return dataFrom(tool, outcome);
    },
    async preview(name: string, stepArgs: JsonObject) {
      const tool = await sibling(call, name);
      const outcome = await call.reenter({
        scope: alone(call.scope),
        tool,
        arguments: stepArgs,
        via: "step",
        previewOnly: true,
      });
      return dataFrom(tool, outcome) as Awaited<ReturnType<ToolContext["preview"]>>;
    },
  };
}

async function sibling({ scope, tool }: Call, name: string): Promise<Tool> {
  const found = await siblingTool(scope, tool.connector, name);
  if (!found)
    throw new Refusal("unavailable", `${tool.name} needs the tool ${name}, which ${tool.connector.id} does not have.`);
  return found;
}

function dataFrom(tool: Tool, outcome: Outcome): Json {
  if (!isDone(outcome)) throw new StepEnded(tool.name, outcome);
  return dataOf(outcome) ?? null;
}

/** For a call that must finish by itself: it can ask the client nothing, though the client can still cancel it. */
export function alone(scope: Scope, signal?: AbortSignal): Scope {
  const { client } = scope;
  return {
    ...scope,
    client: client && {
      ...client,
      capabilities: {},
      round: undefined,
      progress: undefined,
      signal: signal ?? client.signal,
    },
  };
}

/** A step may use the client's answer to a confirmation, but the open intent is its tool's. Nobody can cancel it. */
function asStep(scope: Scope): Scope {
  const { client } = scope;
  const round = client?.round && { ...client.round, state: { confirmation: client.round.state.confirmation } };
  return { ...scope, client: client && { ...client, round, signal: new AbortController().signal } };
}
