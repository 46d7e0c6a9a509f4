import type { ReadResourceResult } from "@modelcontextprotocol/server";
import type { NeedsInput } from "../../core/outcome.ts";
import { isObject } from "../../lib/json.ts";
import { redactBlock } from "../../lib/redaction/blocks.ts";
import { badReply, forward } from "./forward.ts";
import type { Peer } from "./peer.ts";
import { blocksOf } from "./result.ts";

/** Sends `resources/read` for `uri`, and gives the contents checked, redacted and labelled with `clientUri`. */
export async function readResource(
  peer: Peer,
  uri: string,
  clientUri: string,
): Promise<ReadResourceResult | NeedsInput> {
  const answer = await forward(peer, { method: "resources/read", params: { uri } });
  if ("status" in answer) return answer;
  const { result, redactor } = answer;
  if (!Array.isArray(result.contents)) throw badReply(peer.connector, "contents");
  // Each part is wrapped as an embedded resource, so that it gets the same checks as a block in a tool's result.
  const embedded = result.contents.map((resource) => ({
    type: "resource",
    resource: isObject(resource) && resource.uri === uri ? { ...resource, uri: clientUri } : resource,
  }));
  const contents = blocksOf(embedded).map((block) => {
    const redacted = redactBlock(redactor, block);
    if (redacted.type === "resource") return redacted.resource;
    return { uri: clientUri, mimeType: "text/plain", text: redacted.type === "text" ? redacted.text : "" };
  });
  const ttlMs = Number.isSafeInteger(result.ttlMs) ? Math.max(0, result.ttlMs as number) : 0;
  return { contents, ...(peer.scope.client?.generation === "modern" && { ttlMs, cacheScope: "private" }) };
}
