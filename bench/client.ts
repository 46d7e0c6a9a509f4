import { Agent, type IncomingMessage, request } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { LEGACY, MODERN, messagesOf } from "../test/support/mcp.ts";

/** `streamed` is the older generation as the converter speaks it: 202 for a POST, and its result on the GET stream. */
export type Protocol = "plain" | "modern" | "older" | "streamed";

export interface Client {
  get(path: string): Promise<string>;
  /** Gives a JSON-RPC request's result, and fails on anything else. */
  ask(method: string, params: { name?: string; [key: string]: unknown }): Promise<any>;
  close(): void;
}

export const KEY = "bench-key-0123456789";
const TIMEOUT_MS = 60_000;
const clientInfo = { name: "bench", version: "1" };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": clientInfo,
  "io.modelcontextprotocol/clientCapabilities": {},
};
// The converter routes results by id alone, so ids are unique across sessions.
let lastId = 0;

/** One connection, with a session of its own if the protocol has them. node:http costs far less CPU than fetch. */
export async function connect(port: number, protocol: Protocol, surface?: string, key = KEY): Promise<Client> {
  const agent = new Agent({ keepAlive: true });
  const headers: Record<string, string> = {
    authorization: `Bearer ${key}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": protocol === "modern" ? MODERN : LEGACY,
    ...(surface && { "x-mcp-surface": surface }),
  };
  let onStream: PromiseWithResolvers<any> | undefined;

  const send = (path: string, message?: object, more?: object) =>
    new Promise<IncomingMessage>((resolve, reject) => {
      const method = message ? "POST" : "GET";
      const options = { host: "127.0.0.1", port, path, method, agent, timeout: TIMEOUT_MS };
      const sent = request({ ...options, headers: { ...headers, ...more } }, resolve);
      sent.on("error", reject).on("timeout", () => sent.destroy(new Error("No reply within a minute.")));
      sent.end(message && JSON.stringify({ jsonrpc: "2.0", ...message }));
    });

  const ask: Client["ask"] = async (method, params) => {
    const id = ++lastId;
    if (onStream) onStream = Promise.withResolvers();
    const response = await (protocol === "modern"
      ? send(
          "/mcp",
          { id, method, params: { ...params, _meta } },
          { "mcp-method": method, ...(params.name && { "mcp-name": params.name }) },
        )
      : send("/mcp", { id, method, params }));
    const body = await bodyOf(response);
    if (method === "initialize") headers["mcp-session-id"] = String(response.headers["mcp-session-id"]);
    const reply = response.statusCode === 202 ? await onStream?.promise : messagesOf(body).at(-1);
    if (reply?.id !== id || !reply.result) throw new Error(`${method} gave ${JSON.stringify(reply)}`);
    return reply.result;
  };

  if (protocol === "older" || protocol === "streamed") {
    await ask("initialize", { protocolVersion: LEGACY, capabilities: {}, clientInfo });
    await bodyOf(await send("/mcp", { method: "notifications/initialized" }));
  }
  if (protocol === "streamed") {
    onStream = Promise.withResolvers();
    const fail = (error: Error) => onStream?.resolve(String(error));
    const onLine = (line: string) => {
      const [message] = messagesOf(line);
      if (message?.id !== undefined) onStream?.resolve(message);
    };
    // The stream's headers come only with its first result, so there is no sign that it is open.
    send("/mcp").then((stream) => createInterface(stream).on("line", onLine).on("error", fail), fail);
    await sleep(100);
  }
  return { ask, get: async (path) => bodyOf(await send(path)), close: () => agent.destroy() };
}

function bodyOf(response: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    let body = "";
    response.setEncoding("utf8").on("error", reject);
    response.on("data", (chunk) => {
      body += chunk;
    });
    response.on("end", () =>
      response.statusCode! < 300 ? resolve(body) : reject(new Error(`HTTP ${response.statusCode}: ${body}`)),
    );
  });
}
