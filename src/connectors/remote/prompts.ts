import type { GetPromptResult } from "@modelcontextprotocol/server";
import type { NeedsInput } from "../../core/outcome.ts";
import { isObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { redactBlock } from "../../lib/redaction/blocks.ts";
import { badReply, forward } from "./forward.ts";
import { blocksOf } from "./result.ts";
import type { Route } from "./route.ts";

/** Sends `prompts/get`, and gives the prompt checked and redacted. */
export async function getPrompt(
  route: Route,
  name: string,
  args: Record<string, string> | undefined,
): Promise<GetPromptResult | NeedsInput> {
  const answer = await forward(route, { method: "prompts/get", params: { name, arguments: args } });
  if ("status" in answer) return answer;
  const { redactor, result } = answer;
  const { description, messages } = result;
  if (!Array.isArray(messages)) throw badReply(route.connector, "messages");
  const blocks = blocksOf(messages.map((message) => (isObject(message) && message.content) || null));
  return {
    description: typeof description === "string" ? redactor.text(description) : undefined,
    messages: blocks.map((block, index) => ({
      role: valueAt(messages[index], ["role"]) === "assistant" ? "assistant" : "user",
      content: redactBlock(redactor, block),
    })),
  };
}
