// The API behind every subject. It runs in a process of its own, and counts what reaches it.
import { writeSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { MODERN } from "../test/support/mcp.ts";
import { REMOTE_TOOL, record, WITH_SECRET } from "./api.ts";

function template(hasSecret: boolean): (id: string) => string {
  const [before, after] = JSON.stringify(record("@id", hasSecret)).split("@id");
  return (id) => before + id + after;
}

const [recordOf, receiptOf] = [template(true), template(false)];
const lists = new Map<number, Buffer>();
const references = new Set<string>();
let calls = 0;

function restOfList(kb: number): Buffer {
  const length = Math.round((kb * 1000) / recordOf("item-000").length) - 1;
  if (!lists.has(kb)) lists.set(kb, Buffer.from(`${Array.from({ length }, (_, n) => recordOf(`item-${n}`))}]`));
  return lists.get(kb)!;
}

function restOfIds(kb: number): Buffer {
  const ids = (): bigint[] => Array.from({ length: kb * 50 }, (_, n) => 2n ** 62n + BigInt(n));
  if (!lists.has(-kb)) lists.set(-kb, Buffer.from(`${ids()}]`));
  return lists.get(-kb)!;
}

/** A server of 2026-07-28 with one tool, which gives a record. */
function mcpResult(method: string, params: any): object {
  const tool = { name: REMOTE_TOOL, inputSchema: { type: "object" }, annotations: { readOnlyHint: true } };
  if (method === "server/discover") return { supportedVersions: [MODERN], capabilities: { tools: {} } };
  if (method === "tools/list") return { tools: [tool], ttlMs: 60_000, cacheScope: "public" };
  calls++;
  return { content: [{ type: "text", text: recordOf(params.arguments.id) }] };
}

const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
  const [, kind, id = "", kb] = /^\/([a-z]+)\d*(?:\/([^?]+))?(?:\?kb=(\d+))?/.exec(request.url!) ?? [];
  const send = (status: number, head: string, rest?: Buffer) => {
    const length = Buffer.byteLength(head) + (rest?.length ?? 0);
    response.writeHead(status, { "content-type": "application/json", "content-length": length });
    if (rest) response.write(head);
    response.end(rest ?? head);
  };
  if (kind === "ledger") return send(200, JSON.stringify({ calls, distinctWrites: references.size }));
  if (!request.headers.authorization) return send(401, "{}");
  if (kind === "me") return send(200, '{"id":"account-1"}');
  if (kind === "mcp") {
    const { id: asked, method, params } = JSON.parse(await text(request));
    const result = { resultType: "complete", ...mcpResult(method, params) };
    return send(200, JSON.stringify({ jsonrpc: "2.0", id: asked, result }));
  }
  calls++;
  if (kind === "records") return send(200, recordOf(id));
  if (kind === "lists")
    return send(200, `[${recordOf(id)},`, (id.startsWith("ids") ? restOfIds : restOfList)(Number(kb)));
  if (kind !== "refunds") return send(404, "{}");
  const { reference, reason } = JSON.parse(await text(request));
  references.add(reference);
  send(201, (reason === WITH_SECRET ? recordOf : receiptOf)(reference));
});
server.listen(0, "127.0.0.1", () => writeSync(3, String((server.address() as AddressInfo).port)));
