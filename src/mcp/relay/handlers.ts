import type { InputRequiredResult, Server, ServerContext } from "@modelcontextprotocol/server";
import { z } from "zod";
import { TASKS_EXTENSION } from "../../connectors/remote/task-records.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import type { Json, JsonObject } from "../../lib/json.ts";
import { protocolError } from "../errors.ts";
import { askClient } from "../rounds.ts";
import { complete, getPrompt, listPrompts } from "./prompts.ts";
import { checkTenant } from "./remotes.ts";
import { listResources, readResource } from "./resources.ts";
import { setSubscribed } from "./subscriptions.ts";
import { cancelTask, getTask, updateTask } from "./tasks.ts";

export type ScopeOf = (context: ServerContext, subject?: Json) => Promise<Scope>;

const TASK = { params: z.object({ taskId: z.string() }) };

/** A handler's body, behind the tenant's limits. */
async function relayed<T>(scoping: Promise<Scope>, work: (scope: Scope) => Promise<T>): Promise<T> {
  const scope = await scoping;
  try {
    await checkTenant(scope);
    return await work(scope);
  } catch (error) {
    throw protocolError(scope, error);
  }
}

/** What the servers offer is not known until a caller's key reaches them, so all of it is declared. */
export function serveRelays(server: Server, scopeOf: ScopeOf): void {
  const asking = <T extends object>(
    context: ServerContext,
    subject: Json,
    work: (scope: Scope) => Promise<T | NeedsInput>,
  ): Promise<T | InputRequiredResult> =>
    relayed(scopeOf(context, subject), async (scope) => {
      const answer = await work(scope);
      return "state" in answer ? askClient(scope, context, subject, answer as NeedsInput) : answer;
    });
  server.registerCapabilities({
    resources: { subscribe: true, listChanged: true },
    prompts: { listChanged: true },
    completions: {},
  });

  server.setRequestHandler("prompts/list", (_request, context) => relayed(scopeOf(context), listPrompts));
  server.setRequestHandler("prompts/get", ({ params: { name, arguments: args } }, context) =>
    asking(context, [name, args ?? {}], (scope) => getPrompt(scope, name, args)),
  );
  server.setRequestHandler("completion/complete", ({ params }, context) =>
    relayed(scopeOf(context), (scope) => complete(scope, params)),
  );
  server.setRequestHandler("resources/list", (_request, context) =>
    relayed(scopeOf(context), async (scope) => ({ resources: [], ...(await listResources(scope, "resources")) })),
  );
  server.setRequestHandler("resources/templates/list", (_request, context) =>
    relayed(scopeOf(context), async (scope) => ({
      resourceTemplates: [],
      ...(await listResources(scope, "resourceTemplates")),
    })),
  );
  server.setRequestHandler("resources/read", ({ params: { uri } }, context) =>
    asking(context, uri, (scope) => readResource(scope, uri)),
  );
  server.setRequestHandler("resources/subscribe", ({ params }, context) =>
    relayed(scopeOf(context), (scope) => setSubscribed(scope, params.uri, true).then(() => ({}))),
  );
  server.setRequestHandler("resources/unsubscribe", ({ params }, context) =>
    relayed(scopeOf(context), (scope) => setSubscribed(scope, params.uri, false).then(() => ({}))),
  );
}

export function serveTasks(server: Server, scopeOf: ScopeOf): void {
  server.registerCapabilities({ extensions: { [TASKS_EXTENSION]: {} } });
  server.setRequestHandler("tasks/get", TASK, ({ taskId }, context) =>
    relayed(scopeOf(context), (scope) => getTask(scope, taskId)),
  );
  server.setRequestHandler("tasks/update", TASK, ({ taskId }, context) => {
    const responses = (context.mcpReq.inputResponses ?? {}) as JsonObject;
    return relayed(scopeOf(context), (scope) => updateTask(scope, taskId, responses).then(() => ({})));
  });
  server.setRequestHandler("tasks/cancel", TASK, ({ taskId }, context) =>
    relayed(scopeOf(context), (scope) => cancelTask(scope, taskId).then(() => ({}))),
  );
}
