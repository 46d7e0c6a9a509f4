import {
  type CompleteRequest,
  type CompleteResult,
  type GetPromptResult,
  type ListPromptsResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { blocksOf } from "../../connectors/remote/result.ts";
import { nameApart } from "../../connectors/remote/table.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { redactBlock } from "../../lib/redaction/blocks.ts";
import { listOwnPrompts, ownPrompts, renderPrompt } from "../prompts.ts";
import { badReply, forward } from "./forward.ts";
import { besideList, type Gathered, gather } from "./remotes.ts";
import { locate } from "./resources.ts";

interface RemotePrompt {
  connector: RemoteConnector;
  item: JsonObject;
}

const NO_COMPLETION = { completion: { values: [] } };

/** By the name that our caller uses. The config's own prompts keep theirs, and then each server in turn. */
function named(scope: Scope, { lists }: Gathered): Map<string, RemotePrompt> {
  const own = new Set(ownPrompts(scope.deployment).map(({ name }) => name));
  const prompts = new Map<string, RemotePrompt>();
  const isTaken = (name: string): boolean => own.has(name) || prompts.has(name);
  for (const { connector, listing } of lists) {
    for (const item of listing.items) {
      const name = `${connector.config.prefix ?? ""}${item.name}`;
      prompts.set(isTaken(name) ? nameApart(connector.id, name, isTaken) : name, { connector, item });
    }
  }
  return prompts;
}

export async function listPrompts(scope: Scope): Promise<ListPromptsResult> {
  const gathered = await gather(scope, "prompts", "current");
  const own = listOwnPrompts(scope.deployment);
  const remote = [...named(scope, gathered)].map(([name, { item }]) => ({ ...item, name }));
  return { prompts: [...own, ...remote], ...besideList(scope, gathered, { hasOwn: own.length > 0 }) };
}

async function findPrompt(scope: Scope, name: string): Promise<RemotePrompt> {
  const known = named(scope, await gather(scope, "prompts", "recent")).get(name);
  if (known) return known;
  const gathered = await gather(scope, "prompts", "current");
  const added = named(scope, gathered).get(name);
  if (added) return added;
  throw gathered.refusals[0] ?? new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown prompt.");
}

export async function getPrompt(
  scope: Scope,
  name: string,
  args: Record<string, string> | undefined,
): Promise<GetPromptResult | NeedsInput> {
  const own = ownPrompts(scope.deployment).find((prompt) => prompt.name === name);
  if (own) return renderPrompt(own, args);
  const { connector, item } = await findPrompt(scope, name);
  const answer = await forward(scope, connector, {
    method: "prompts/get",
    params: { name: item.name, arguments: args },
  });
  if ("status" in answer) return answer;
  const { redactor, result } = answer;
  const { description, messages } = result;
  if (!Array.isArray(messages)) throw badReply(connector, "messages");
  const blocks = blocksOf(messages.map((message) => (isObject(message) && message.content) || null));
  return {
    description: typeof description === "string" ? redactor.text(description) : undefined,
    messages: blocks.map((block, index) => ({
      role: valueAt(messages[index], ["role"]) === "assistant" ? "assistant" : "user",
      content: redactBlock(redactor, block),
    })),
  };
}

/** A server that offers no completion has no suggestions, which is not an error. */
export async function complete(scope: Scope, params: CompleteRequest["params"]): Promise<CompleteResult> {
  const { ref, argument, context } = params;
  const target = await targetOf(scope, ref);
  if (!target) return NO_COMPLETION;
  const message = { method: "completion/complete", params: { ref: target.ref, argument, context } };
  const answer = await forward(scope, target.connector, message).catch((error: unknown) =>
    error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound
      ? undefined
      : Promise.reject(error),
  );
  if (!answer || "status" in answer) return NO_COMPLETION;
  const { completion } = answer.result;
  if (!isObject(completion) || !Array.isArray(completion.values)) throw badReply(target.connector, "completion");
  // Suggestions for an argument with a secret's name are secrets.
  const redacted = valueAt(answer.redactor.json({ [argument.name]: completion.values.slice(0, 100) }), [argument.name]);
  const values = [redacted].flat().flatMap((value) => (typeof value === "string" ? answer.redactor.text(value) : []));
  const total = Number.isSafeInteger(completion.total) ? (completion.total as number) : undefined;
  return { completion: { values, total, hasMore: completion.hasMore === true || completion.values.length > 100 } };
}

async function targetOf(
  scope: Scope,
  ref: CompleteRequest["params"]["ref"],
): Promise<{ connector: RemoteConnector; ref: JsonObject } | undefined> {
  if (ref.type === "ref/resource") {
    const [located] = await locate(scope, ref.uri);
    return located && { connector: located.connector, ref: { type: ref.type, uri: located.uri } };
  }
  if (ownPrompts(scope.deployment).some(({ name }) => name === ref.name)) return undefined;
  const { connector, item } = await findPrompt(scope, ref.name);
  return { connector, ref: { type: ref.type, name: item.name } };
}
