import type { GetPromptResult } from "@modelcontextprotocol/server";
import type { NeedsInput } from "../../core/outcome.ts";
import { isObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { redactBlock } from "../../lib/redaction/blocks.ts";
import { badReply, forward } from "./forward.ts";
import type { Peer } from "./peer.ts";
import { blocksOf } from "./result.ts";

/** Sends `prompts/get`, and gives the prompt checked and redacted. */
export async function getPrompt(
  peer: Peer,
  name: string,
  args: Record<string, string> | undefined,
): Promise<GetPromptResult | NeedsInput> {
  const answer = await forward(peer, { method: "prompts/get", params: { name, arguments: args } });
  if ("status" in answer) return answer;
  const { redactor, result } = answer;
  const { description, messages } = result;
  if (!Array.isArray(messages)) throw badReply(peer.connector, "messages");
  const blocks = blocksOf(messages.map((message) => (isObject(message) && message.content) || null));
  return {
    description: typeof description === "string" ? redactor.text(description) : undefined,
    messages: blocks.map((block, index) => ({
      role: valueAt(messages[index], ["role"]) === "assistant" ? "assistant" : "user",
      content: redactBlock(redactor, block),
    })),
  };
}
