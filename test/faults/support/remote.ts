import type { ServerResponse } from "node:http";
import { MODERN } from "../../support/mcp.ts";
import type { Answer, Seen } from "../../support/upstream.ts";

const id = { type: "string" };
const tool = (name: string, readOnlyHint: boolean) => ({
  name,
  description: `The ${name} tool`,
  inputSchema: { type: "object", properties: { id, password: id, amount: { type: "number", minimum: 0 } } },
  annotations: { readOnlyHint, destructiveHint: false },
});

const CAPABILITIES = { tools: {}, prompts: {}, resources: {}, completions: {} };
const serverInfo = { name: "notes", version: "1" };

export const RESULTS: Record<string, object> = {
  initialize: { protocolVersion: "2025-11-25", capabilities: CAPABILITIES, serverInfo },
  "tools/list": { tools: [tool("look", true), tool("change", false)] },
  "tools/call": { content: [{ type: "text", text: "done" }] },
  "prompts/list": { prompts: [{ name: "greet", arguments: [{ name: "who" }] }] },
  "prompts/get": { messages: [{ role: "user", content: { type: "text", text: "hello" } }] },
  "resources/list": { resources: [{ name: "one", uri: "note://one" }] },
  "resources/templates/list": { resourceTemplates: [{ name: "any", uriTemplate: "note://{id}" }] },
  "resources/read": { contents: [{ uri: "note://one", text: "one" }] },
  "completion/complete": { completion: { values: ["a"] } },
};

/** A well-behaved MCP server of the older generation, with no session. A test replaces the answers that it is about. */
export function serveNotes({ method, json }: Seen, results = RESULTS): Answer {
  if (method !== "POST") return { status: 405 };
  if (json.id === undefined || json.method === undefined) return { status: 202 };
  const result = results[json.method];
  const error = { code: -32601, message: "Method not found" };
  return { json: { jsonrpc: "2.0", id: json.id, ...(result ? { result } : { error }) } };
}

/** The same server in 2026-07-28. */
export function serveModernNotes(seen: Seen): Answer {
  const { initialize: _none, ...results } = RESULTS;
  const discovered = { "server/discover": { supportedVersions: [MODERN], capabilities: CAPABILITIES } };
  const common = { resultType: "complete", ttlMs: 60_000, cacheScope: "private" };
  const all = Object.entries({ ...results, ...discovered }).map(([method, result]) => [
    method,
    { ...common, ...result },
  ]);
  return serveNotes(seen, Object.fromEntries(all));
}

export const notesConnector = (baseUrl: string) => ({
  id: "notes",
  prefix: "notes_",
  mcp: `${baseUrl}/notes`,
  trustHints: true,
});

/** Writes a chunk again and again, as fast as it is read or at an interval, until the reader leaves. */
export function pour(response: ServerResponse, chunk: string | Uint8Array, everyMs = 0): undefined {
  const stopAt = Date.now() + 60_000;
  const next = () => {
    if (response.destroyed || Date.now() > stopAt) return void response.destroy();
    response.write(chunk, () => setTimeout(next, everyMs));
  };
  next();
}
