import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { LEGACY, MODERN } from "../../support/mcp.ts";
import { type Answer, type Seen, startUpstream } from "../../support/upstream.ts";

export const ERAS = ["modern", "legacy"] as const;
export type Era = (typeof ERAS)[number];

export class RpcError extends Error {
  readonly body: object;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.body = { code, message, data };
  }
}

export interface Context {
  seen: Seen;
  response: ServerResponse;
  /** The client's, from its handshake or from this request. */
  capabilities: any;
  /** Writes an event to this request's stream, exactly as given. */
  raw(data: string): void;
  notify(method: string, params?: object): void;
  progress(progress: number, more?: object): void;
  /** Sends the client a request, and gives its whole response. `standing` puts it on the GET stream. */
  ask(method: string, params?: object, standing?: boolean): Promise<any>;
}

/** Returning nothing leaves `response` to the handler. */
export type Method = (params: any, context: Context) => unknown;

export interface Fixture {
  capabilities?: object;
  /** A tool's listing, and what calling it does. */
  tools?: Record<string, { run?: Method; [field: string]: unknown }>;
  methods?: Record<string, Method>;
  /** Answers an HTTP request before the protocol sees it. */
  intercept?(seen: Seen, response: ServerResponse): Answer | undefined;
}

export type RemoteServer = Awaited<ReturnType<typeof startRemote>>;

export const text = (said: unknown) => ({
  content: [{ type: "text", text: typeof said === "string" ? said : JSON.stringify(said) }],
});

const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

/** An MCP server written on bare HTTP, so that a test decides every byte, wrong ones too. */
export async function startRemote(era: Era, first: Fixture = {}, port = 0) {
  let fixture = first;
  const sessions = new Map<string, any>();
  const streams = new Map<ServerResponse, { session?: string; filter?: any }>();
  const waiting = new Map<string, (response: unknown) => void>();
  const serverInfo = { name: "fixture", version: "1" };
  const capabilities = () => ({ ...CAPABILITIES, ...fixture.capabilities });

  const write = (response: ServerResponse, data: string) => {
    if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`event: message\ndata: ${data}\n\n`);
  };
  const send = (response: ServerResponse, message: object) =>
    write(response, JSON.stringify({ jsonrpc: "2.0", ...message }));
  const hold = (response: ServerResponse, about: object) => {
    streams.set(response, about);
    response.on("close", () => streams.delete(response));
    response.writeHead(200, { "content-type": "text/event-stream" }).write(": open\n\n");
    return undefined;
  };

  const defaults: Record<string, Method> = {
    "tools/list": () => ({
      tools: Object.entries(fixture.tools ?? {}).map(([name, { run: _run, ...listing }]) => ({
        name,
        description: `The ${name} tool.`,
        inputSchema: { type: "object" },
        ...listing,
      })),
    }),
    "tools/call": (params, context) => {
      const tool = fixture.tools?.[params.name];
      if (!tool) throw new RpcError(-32602, "Unknown tool");
      return tool.run ? tool.run(params, context) : text(params.arguments);
    },
    "logging/setLevel": () => ({}),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "server/discover": () => ({
      supportedVersions: [MODERN],
      capabilities: capabilities(),
      ttlMs: 0,
      cacheScope: "private",
    }),
    "subscriptions/listen": ({ notifications }, { response }) => {
      hold(response, { filter: notifications });
      send(response, { method: "notifications/subscriptions/acknowledged", params: { notifications } });
    },
  };

  async function serve(seen: Seen, response: ServerResponse, session?: string): Promise<Answer | undefined> {
    const { id, method, params = {} } = seen.json;
    if (method === undefined) waiting.get(id)?.(seen.json);
    if (method === undefined || id === undefined) return { status: 202 };
    const notify = (name: string, about?: object) => send(response, { method: name, params: about });
    const context: Context = {
      seen,
      response,
      capabilities: sessions.get(session!) ?? params._meta?.["io.modelcontextprotocol/clientCapabilities"],
      raw: (data) => write(response, data),
      notify,
      progress: (progress, more) =>
        notify("notifications/progress", { progressToken: params._meta?.progressToken, progress, ...more }),
      ask: (name, about, standing) =>
        new Promise((resolve) => {
          const asked = randomUUID();
          waiting.set(asked, resolve);
          const stream = standing ? [...streams].find(([, held]) => held.session === session)![0] : response;
          send(stream, { id: asked, method: name, params: about });
        }),
    };
    let reply: object;
    try {
      const handler = fixture.methods?.[method] ?? defaults[method];
      if (!handler) throw new RpcError(-32601, "Method not found");
      const result = await handler(params, context);
      if (result === undefined) return undefined;
      reply = { result: { ...(era === "modern" && { resultType: "complete" }), ...result } };
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      reply = { error: error.body };
    }
    const code = (reply as any).error?.code;
    const status = era === "legacy" ? 200 : code === -32601 ? 404 : code === -32021 ? 400 : 200;
    if (!response.headersSent) return { status, json: { jsonrpc: "2.0", id, ...reply } };
    send(response, { id, ...reply });
    response.end();
    return undefined;
  }

  const upstream = await startUpstream((seen, response) => {
    const intercepted = fixture.intercept?.(seen, response);
    if (intercepted || response.headersSent) return intercepted;
    if (era === "modern") return seen.method === "POST" ? serve(seen, response) : { status: 405 };
    if (seen.json?.method === "initialize") {
      const opened = randomUUID();
      sessions.set(opened, seen.json.params.capabilities);
      const result = { protocolVersion: LEGACY, capabilities: capabilities(), serverInfo };
      return { headers: { "mcp-session-id": opened }, json: { jsonrpc: "2.0", id: seen.json.id, result } };
    }
    const session = seen.headers["mcp-session-id"] as string | undefined;
    const refusal = (message: string) => ({ jsonrpc: "2.0", id: null, error: { code: -32000, message } });
    if (session === undefined) return { status: 400, json: refusal("Server not initialized") };
    if (!sessions.has(session)) return { status: 404, json: refusal("Session not found") };
    if (seen.method === "DELETE") return { status: sessions.delete(session) ? 200 : 404 };
    if (seen.method === "POST") return serve(seen, response, session);
    return [...streams.values()].some((held) => held.session === session)
      ? { status: 409 }
      : hold(response, { session });
  }, port);

  const requests = (method: string) => upstream.seen.filter(({ json }) => json?.method === method);
  return {
    url: `${upstream.url}/mcp`,
    seen: upstream.seen,
    sessions,
    streams,
    requests,
    get calls() {
      return requests("tools/call");
    },
    /** Changes part of the fixture. */
    set(changes: Fixture) {
      fixture = { ...fixture, ...changes };
    },
    /** Forgets what was seen, and goes back to the first fixture. */
    reset() {
      upstream.seen.length = 0;
      sessions.clear();
      fixture = first;
    },
    /** Sends a notification on every standing stream. */
    broadcast(method: string, params?: object) {
      for (const stream of streams.keys()) send(stream, { method, params });
    },
    close: upstream.close,
  };
}
