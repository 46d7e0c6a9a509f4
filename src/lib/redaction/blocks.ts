import { Buffer, isUtf8 } from "node:buffer";
import type { ContentBlock } from "@modelcontextprotocol/server";
import { base64 } from "../bytes.ts";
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
  if (block.type !== "resource") return { ...around({ ...block, data: "" }), data: block.data };
  const { resource } = block;
  const payload =
    "text" in resource
      ? { text: redactor.text(resource.text, positions) }
      : { blob: redactBlob(redactor, resource.blob, positions) };
  const { text: _text, blob: _blob, ...rest } = resource as Record<string, unknown>;
  const outline = around({ ...block, resource: rest });
  return { ...outline, resource: { ...outline.resource, ...payload } } as ContentBlock;
}

/**
 * Redacts a blob that is valid UTF-8, whatever its media type says, because clients show such a blob to the model as
 * text.
 */
function redactBlob(redactor: Redactor, blob: string, positions: Position[]): string {
  const bytes = Buffer.from(blob, "base64");
  if (!isUtf8(bytes)) return blob;
  const text = bytes.toString();
  const redacted = redactor.text(text, positions);
  return redacted === text ? blob : base64(redacted);
}
