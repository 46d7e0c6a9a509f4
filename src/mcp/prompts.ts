import {
  type GetPromptResult,
  type ListPromptsResult,
  ProtocolError,
  ProtocolErrorCode,
  type Server,
  specTypeSchemas,
} from "@modelcontextprotocol/server";
import type { Prompt } from "../core/config/code.ts";
import type { Deployment } from "../core/scope.ts";
import { onRequest } from "./bad-params.ts";

/** The prompts that the config declares. */
export function ownPrompts({ config }: Pick<Deployment, "config">): Prompt[] {
  return config.connectors.flatMap(({ prompts }) => prompts ?? []);
}

export function listOwnPrompts(deployment: Pick<Deployment, "config">): ListPromptsResult["prompts"] {
  return ownPrompts(deployment).map(({ name, description, arguments: args }) => ({
    name,
    description,
    arguments: args,
  }));
}

export function renderPrompt(prompt: Prompt, args: Record<string, string> = {}): GetPromptResult {
  const missing = prompt.arguments?.find(({ name, required }) => required && !args[name]?.trim());
  if (missing)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${prompt.name} needs the argument ${missing.name}.`);
  return {
    description: prompt.description,
    messages: [{ role: "user", content: { type: "text", text: prompt.text(args) } }],
  };
}

/** Serves the config's prompts where there is no remote server. Otherwise `serveRelays` lists them with the servers'. */
export function serveOwnPrompts(server: Server, deployment: Pick<Deployment, "config">): void {
  server.registerCapabilities({ prompts: {} });
  onRequest(server, "prompts/list", specTypeSchemas.PaginatedRequestParams, () => ({
    prompts: listOwnPrompts(deployment),
  }));
  onRequest(server, "prompts/get", specTypeSchemas.GetPromptRequestParams, (params) => {
    const prompt = ownPrompts(deployment).find((candidate) => candidate.name === params.name);
    if (!prompt) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "Unknown prompt.");
    return renderPrompt(prompt, params.arguments);
  });
}
