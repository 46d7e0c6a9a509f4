import {
  type CompleteRequest,
  type CompleteResult,
  type GetPromptResult,
  type ListPromptsResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { nameApart, type RemoteConnector } from "../../connectors/remote/index.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { Deployment, Scope } from "../../core/scope.ts";
import { type JsonObject, toText } from "../../lib/json.ts";
import { listOwnPrompts, ownPrompts, renderPrompt } from "../prompts.ts";
import { besideList, type Gathered, gather } from "./remotes.ts";
import { locate } from "./resources.ts";

interface RemotePrompt {
  connector: RemoteConnector;
  item: JsonObject;
}

type Reference = CompleteRequest["params"]["ref"];

const NO_COMPLETION = { completion: { values: [] } };

/**
 * The servers' prompts, by the name that our caller uses. The config's own prompts have first pick of names, and then
 * each server in turn.
 */
function named(deployment: Deployment, { lists }: Gathered): Map<string, RemotePrompt> {
  const own = new Set(ownPrompts(deployment).map(({ name }) => name));
  const prompts = new Map<string, RemotePrompt>();
  const isTaken = (name: string): boolean => own.has(name) || prompts.has(name);
  for (const { connector, list } of lists) {
    for (const item of list.items) {
      const name = `${connector.config.prefix ?? ""}${toText(item.name)}`;
      prompts.set(isTaken(name) ? nameApart(connector.id, name, isTaken) : name, { connector, item });
    }
  }
  return prompts;
}

export async function listPrompts(scope: Scope): Promise<ListPromptsResult> {
  const gathered = await gather(scope, "prompts", "current");
  const own = listOwnPrompts(scope.deployment);
  const remote = [...named(scope.deployment, gathered)].map(([name, { item }]) => ({ ...item, name }));
  return { prompts: [...own, ...remote], ...besideList(scope.client, gathered, { hasOwn: own.length > 0 }) };
}

async function findPrompt(scope: Scope, name: string): Promise<RemotePrompt> {
  const known = named(scope.deployment, await gather(scope, "prompts", "recent")).get(name);
  if (known) return known;
  const gathered = await gather(scope, "prompts", "current");
  const added = named(scope.deployment, gathered).get(name);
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
  return connector.getPrompt(scope, toText(item.name), args);
}

/** A server that offers no completion has no suggestions, which is not an error. */
export async function complete(scope: Scope, params: CompleteRequest["params"]): Promise<CompleteResult> {
  const target = await targetOf(scope, params.ref);
  return (await target?.connector.complete(scope, { ...params, ref: target.ref })) ?? NO_COMPLETION;
}

async function targetOf(
  scope: Scope,
  ref: Reference,
): Promise<{ connector: RemoteConnector; ref: Reference } | undefined> {
  if (ref.type === "ref/resource") {
    const [located] = await locate(scope, ref.uri);
    return located && { connector: located.connector, ref: { type: ref.type, uri: located.uri } };
  }
  if (ownPrompts(scope.deployment).some(({ name }) => name === ref.name)) return undefined;
  const { connector, item } = await findPrompt(scope, ref.name);
  return { connector, ref: { type: ref.type, name: toText(item.name) } };
}
