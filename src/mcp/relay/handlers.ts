import {
  type InputRequiredResult,
  type Server,
  type ServerContext,
  specTypeSchemas,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { TASKS_EXTENSION } from "../../connectors/remote/index.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import type { Json, JsonObject } from "../../lib/json.ts";
import { onRequest } from "../bad-params.ts";
import { scopeOfContext } from "../client.ts";
import { protocolError } from "../errors.ts";
import { askClient, type Subject } from "../rounds.ts";
import { complete, getPrompt, listPrompts } from "./prompts.ts";
import { checkTenant } from "./remotes.ts";
import { listResources, readResource } from "./resources.ts";
import { setSubscribed } from "./subscriptions.ts";
import { cancelTask, getTask, updateTask } from "./tasks.ts";

const TASK = { params: z.object({ taskId: z.string() }) };

/** Runs a handler's work once the tenant has passed the checks that a tool call passes: suspension and rate. */
async function relayed<T>(context: ServerContext, work: (scope: Scope) => Promise<T>, subject?: Subject): Promise<T> {
  const scope = await scopeOfContext(context, subject);
  try {
    await checkTenant(scope);
    return await work(scope);
  } catch (error) {
    throw protocolError(scope.requestId, error);
  }
}

/** The same for a request that a server may answer by asking for input. `params` is what its later rounds must repeat. */
function relayedInRounds<T extends object>(
  context: ServerContext,
  params: Json,
  work: (scope: Scope) => Promise<T | NeedsInput>,
): Promise<T | InputRequiredResult> {
  const subject = { method: context.mcpReq.method, params };
  const round = async (scope: Scope): Promise<T | InputRequiredResult> => {
    const result = await work(scope);
    return needsInput(result) ? askClient(scope, subject, result) : result;
  };
  return relayed(context, round, subject);
}

function needsInput(result: object): result is NeedsInput {
  return "state" in result;
}

/**
 * Relays prompts, resources and completions to the remote servers. All three capabilities are declared, because what the
 * servers offer is not known until a caller's key reaches them.
 */
export function serveRelays(server: Server): void {
  server.registerCapabilities({
    resources: { subscribe: true, listChanged: true },
    prompts: { listChanged: true },
    completions: {},
  });
  const page = specTypeSchemas.PaginatedRequestParams;
  onRequest(server, "prompts/list", page, (_params, context) => relayed(context, listPrompts));
  onRequest(server, "prompts/get", specTypeSchemas.GetPromptRequestParams, ({ name, arguments: args }, context) =>
    relayedInRounds(context, [name, args ?? {}], (scope) => getPrompt(scope, name, args)),
  );
  onRequest(server, "completion/complete", specTypeSchemas.CompleteRequestParams, (params, context) =>
    relayed(context, (scope) => complete(scope, params)),
  );
  onRequest(server, "resources/list", page, (_params, context) =>
    relayed(context, async (scope) => ({ resources: [], ...(await listResources(scope, "resources")) })),
  );
  onRequest(server, "resources/templates/list", page, (_params, context) =>
    relayed(context, async (scope) => ({
      resourceTemplates: [],
      ...(await listResources(scope, "resourceTemplates")),
    })),
  );
  onRequest(server, "resources/read", specTypeSchemas.ReadResourceRequestParams, ({ uri }, context) =>
    relayedInRounds(context, uri, (scope) => readResource(scope, uri)),
  );
  onRequest(server, "resources/subscribe", specTypeSchemas.SubscribeRequestParams, ({ uri }, context) =>
    relayed(context, (scope) => setSubscribed(scope, uri, true).then(() => ({}))),
  );
  onRequest(server, "resources/unsubscribe", specTypeSchemas.UnsubscribeRequestParams, ({ uri }, context) =>
    relayed(context, (scope) => setSubscribed(scope, uri, false).then(() => ({}))),
  );
}

/** Serves the tasks extension, for the tasks that remote servers start. */
export function serveTasks(server: Server): void {
  server.registerCapabilities({ extensions: { [TASKS_EXTENSION]: {} } });
  server.setRequestHandler("tasks/get", TASK, ({ taskId }, context) =>
    relayed(context, (scope) => getTask(scope, taskId)),
  );
  server.setRequestHandler("tasks/update", TASK, ({ taskId }, context) => {
    const responses = (context.mcpReq.inputResponses ?? {}) as JsonObject;
    return relayed(context, (scope) => updateTask(scope, taskId, responses).then(() => ({})));
  });
  server.setRequestHandler("tasks/cancel", TASK, ({ taskId }, context) =>
    relayed(context, (scope) => cancelTask(scope, taskId).then(() => ({}))),
  );
}
