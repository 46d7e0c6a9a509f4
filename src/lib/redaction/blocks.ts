import type { ContentBlock } from "@modelcontextprotocol/server";
import type { JsonObject } from "../json.ts";
import type { Position } from "./positions.ts";
import type { Redactor } from "./redactor.ts";

/**
 * Redacts one MCP content block. Binary data, such as an image, passes untouched, and the fields around it are
 * redacted.
 */
export function redactBlock(redactor: Redactor, block: ContentBlock, positions: Position[] = []): ContentBlock {
  const around = <T extends object>(rest: T): T => redactor.json(rest as JsonObject) as T;
  if (block.type === "text") return { ...around({ ...block, text: "" }), text: redactor.text(block.text, positions) };
  if (block.type === "resource_link") return around(block);
  if (block.type !== "resource")
    return { ...around({ ...block, data: "" }), data: redactor.file(block.data, positions) };
  const { resource } = block;
  const payload =
    "text" in resource
      ? { text: redactor.text(resource.text, positions) }
      : { blob: redactor.file(resource.blob, positions) };
  const { text: _text, blob: _blob, ...rest } = resource as Record<string, unknown>;
  const outline = around({ ...block, resource: rest });
  return { ...outline, resource: { ...outline.resource, ...payload } } as ContentBlock;
}
