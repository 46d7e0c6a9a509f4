import { randomUUID } from "node:crypto";

export const MODERN = "2026-07-28";
export const LEGACY = "2025-11-25";
export const GENERATIONS = ["modern", "legacy"] as const;

export interface Called {
  result: any;
  /** The first text block. */
  text: string;
  /** The first text block, parsed. */
  readonly data: any;
  /** The text blocks after the first, joined. */
  notes: string;
  isError: boolean;
  outcome: { status: string; code?: string; action?: string; confirm?: string; repeat?: boolean; [key: string]: any };
  /** The HTTP body, for asserting that something appears nowhere. */
  raw: string;
}

export interface ConnectOptions {
  /** `null` sends none. Unset: a new key, and so a new tenant. */
  key?: string | null;
  generation?: (typeof GENERATIONS)[number];
  headers?: Record<string, string>;
  capabilities?: object;
  path?: string;
}

export type McpClient = Awaited<ReturnType<typeof connect>>;

export const newKey = () => `key-${randomUUID()}`;

/** The JSON-RPC messages in a JSON or event-stream body. */
export function messagesOf(body: string): any[] {
  if (/^\s*[[{]/.test(body)) return [JSON.parse(body)].flat();
  return [...body.matchAll(/^data: (.+)$/gm)].map(([, data]) => JSON.parse(data!));
}

/** Node hangs up when it collects a response that nobody has read, so a test would not decide when its client leaves. */
const unread = new Set<Response>();

function keptOpen(response: Response): Response {
  for (const earlier of unread) if (earlier.bodyUsed) unread.delete(earlier);
  if (response.headers.get("content-type") === "text/event-stream") unread.add(response);
  return response;
}

/** A client made of plain HTTP requests, so that a test controls every byte. */
export async function connect(worker: { url: string }, options: ConnectOptions = {}) {
  const { key = newKey(), generation = "modern", capabilities = {}, path = "/mcp" } = options;
  const clientInfo = { name: "test", version: "1" };
  const headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": generation === "modern" ? MODERN : LEGACY,
    ...(key !== null && { authorization: `Bearer ${key}` }),
    ...options.headers,
  };
  let lastId = 0;

  const post = (message: object, init: RequestInit = {}) =>
    fetch(worker.url + path, {
      method: "POST",
      body: JSON.stringify({ jsonrpc: "2.0", ...message }),
      ...init,
      headers: { ...headers, ...(init.headers as Record<string, string>) },
    }).then(keptOpen);

  /** Sends a request, and gives the HTTP response unread. */
  function send(method: string, params: any = {}, init: RequestInit = {}): Promise<Response> {
    if (generation === "legacy") return post({ id: ++lastId, method, params }, init);
    const name = params.name ?? params.uri ?? params.taskId;
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientInfo": clientInfo,
      "io.modelcontextprotocol/clientCapabilities": capabilities,
      ...params._meta,
    };
    return post(
      { id: ++lastId, method, params: { ...params, _meta } },
      { ...init, headers: { "mcp-method": method, ...(name && { "mcp-name": name }), ...init.headers } },
    );
  }

  /** Sends a request, and gives its JSON-RPC response with whatever came before it. */
  async function request(method: string, params?: any, init?: RequestInit) {
    const response = await send(method, params, init);
    const raw = await response.text();
    const messages = messagesOf(raw);
    const { result, error } = messages.at(-1) ?? {};
    return { status: response.status, headers: response.headers, raw, result, error, earlier: messages.slice(0, -1) };
  }

  async function call(name: string, args: object = {}, params: object = {}): Promise<Called> {
    const { status, raw, result } = await request("tools/call", { name, arguments: args, ...params });
    if (!result) throw new Error(`${name} gave no result (${status}): ${raw}`);
    return called(result, raw);
  }

  if (generation === "legacy") {
    const opened = await request("initialize", { protocolVersion: LEGACY, capabilities, clientInfo });
    if (!opened.result) throw new Error(`initialize failed (${opened.status}): ${opened.raw}`);
    headers["mcp-session-id"] = opened.headers.get("mcp-session-id")!;
    await (await post({ method: "notifications/initialized" })).arrayBuffer();
  }

  return {
    key: key as string,
    headers,
    post,
    send,
    request,
    call,
    get lastId() {
      return lastId;
    },
    /** Calls a tool, and again with the token if it asks for confirmation. */
    async callConfirmed(name: string, args: object = {}): Promise<Called> {
      const first = await call(name, args);
      return first.outcome.confirm ? call(name, { ...args, _confirm: first.outcome.confirm }) : first;
    },
    async tools(): Promise<any[]> {
      const { result, raw } = await request("tools/list");
      if (!result) throw new Error(`tools/list failed: ${raw}`);
      return result.tools;
    },
  };
}

export function called(result: any, raw: string = JSON.stringify(result)): Called {
  const [text = "", ...notes] = (result.content ?? []).flatMap((block: any) =>
    block.type === "text" ? block.text : [],
  );
  return {
    result,
    text,
    get data() {
      return JSON.parse(text);
    },
    notes: notes.join("\n"),
    isError: result.isError === true,
    outcome: result._meta?.["toolweir/outcome"] ?? {},
    raw,
  };
}
