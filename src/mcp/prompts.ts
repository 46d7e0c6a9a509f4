import {
  type GetPromptResult,
  type ListPromptsResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import type { Prompt } from "../core/config/code.ts";
import type { Deployment } from "../core/scope.ts";

/** The prompts that the config declares. */
export function ownPrompts({ config }: Deployment): Prompt[] {
  return config.connectors.flatMap(({ prompts }) => prompts ?? []);
}

export function listOwnPrompts(deployment: Deployment): ListPromptsResult["prompts"] {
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
