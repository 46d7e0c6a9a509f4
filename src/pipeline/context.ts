import type { CallInfo, ToolContext } from "../core/config/code.ts";
import type { Tool } from "../core/connector.ts";
import { variable } from "../core/env.ts";
import { type Confirmer, type Done, dataOf, isDone, type Outcome, StepEnded } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { siblingTool } from "./find.ts";
import { handleFor } from "./handles.ts";
import type { CallRequest, OpenedRequest } from "./types.ts";

export function callInfo({ scope, tool }: Pick<CallRequest, "scope" | "tool">, args: JsonObject): CallInfo {
  const { tenant, role, id, label, person } = scope.caller;
  const names = tool.connector.config.variables ?? [];
  return {
    tool: tool.localName,
    arguments: args,
    caller: { tenant, role, key: id, label, user: person?.name, claims: person?.claims },
    anonymous: scope.caller.kind === "anonymous",
    variables: Object.fromEntries(names.map((name) => [name, variable(scope.env, name)])),
    handle: (secret) => handleFor(scope, tool, secret),
  };
}

/** What a connector's code is given. `callSibling` decides how its calls are made. */
export function contextOf(
  call: OpenedRequest,
  args: JsonObject,
  callSibling: (tool: Tool, args: JsonObject) => Promise<Outcome>,
): ToolContext {
  const { scope, consent, reenter } = call;
  return {
    ...callInfo(call, args),
    async call(name: string, given: JsonObject = {}): Promise<Json> {
      const tool = await sibling(call, name);
      return dataFrom(tool, await callSibling(tool, given));
    },
    async preview(name: string, given: JsonObject) {
      const tool = await sibling(call, name);
      const request = { scope: alone(scope), tool, arguments: given, consent, previewOnly: true };
      return dataFrom(tool, await reenter({ ...request, via: "step" })) as Awaited<ReturnType<ToolContext["preview"]>>;
    },
  };
}

/** For hooks that run on a call's behalf before it is sent. They can call reads only, and `learn` sees each. */
export function lookupContext(
  call: OpenedRequest,
  args: JsonObject,
  confirmedBy?: Confirmer,
  learn?: (read: Done) => void,
): ToolContext {
  return contextOf(call, args, async (tool, given) => {
    if (tool.effect !== "read") throw mayOnlyRead(call, tool);
    const outcome = await lookUp(call, tool, given, { confirmedBy });
    if (isDone(outcome)) learn?.(outcome);
    return outcome;
  });
}

/** A read that is made on a call's behalf. It passes the guards too, and the call's confirmation covers it. */
export function lookUp(
  call: Pick<OpenedRequest, "scope" | "consent" | "confirmedBy" | "reenter">,
  tool: Tool,
  args: JsonObject,
  { signal, confirmedBy = call.confirmedBy }: { signal?: AbortSignal; confirmedBy?: Confirmer } = {},
): Promise<Outcome> {
  const { scope, consent, reenter } = call;
  return reenter({ scope: alone(scope, signal), tool, arguments: args, via: "lookup", consent, confirmedBy });
}

export function mayOnlyRead(call: Pick<CallRequest, "tool">, write: Tool): Refusal {
  return new Refusal("unavailable", `${call.tool.name} may only read here, and ${write.name} is a write.`);
}

async function sibling({ scope, tool }: CallRequest, name: string): Promise<Tool> {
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
      confirmsBy: undefined,
      round: undefined,
      progress: undefined,
      signal: signal ?? client.signal,
    },
  };
}
