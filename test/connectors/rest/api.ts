import { afterAll, beforeAll, beforeEach, expect } from "vitest";
import type { Config, ConnectorConfig } from "../../../src/core/config/types.ts";
import { type Called, connect, type McpClient } from "../../support/mcp.ts";
import { type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";

/** Writes digits into a request exactly as given, where a number would be rounded. */
export const exact: (digits: string) => any = (JSON as any).rawJSON;

export const string = { type: "string" };
export const integer = { type: "integer" };
export const listOf = (items: object) => ({ type: "array", items });
export const objectOf = (properties: object, more: object = {}) => ({ type: "object", properties, ...more });

export const parameter = (place: string, name: string, schema: object = string, more: object = {}) => ({
  name,
  in: place,
  schema,
  required: place === "path",
  ...more,
});

export const body = (schema: object, mediaType = "application/json", more: object = {}) => ({
  requestBody: { required: true, content: { [mediaType]: { schema, ...more } } },
});

/** Operations by `name METHOD /path`. */
export function pathsOf(operations: Record<string, object>) {
  const paths: Record<string, Record<string, object>> = {};
  for (const [key, operation] of Object.entries(operations)) {
    const [operationId, method, path] = key.split(" ") as [string, string, string];
    const responses = { 200: { description: "Done" } };
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId, responses, ...operation } };
  }
  return paths;
}

export const info = { title: "Test", version: "1" };

export function description(url: string, operations: Record<string, object>, more: object = {}): any {
  return { openapi: "3.0.4", info, servers: [{ url }], paths: pathsOf(operations), ...more };
}

/** One Worker and one upstream for a whole file. Connectors after the first send no credential. */
export function serve(connectors: (url: string) => Partial<ConnectorConfig>[], limits: Config["limits"] = {}) {
  const api = {
    upstream: undefined as unknown as Upstream,
    worker: undefined as unknown as TestWorker,
    client: undefined as unknown as McpClient,
    call: (tool: string, args: object = {}) => api.client.call(tool, args),
    /** The one request that a call sends. */
    async sent(tool: string, args: object = {}): Promise<Seen> {
      const before = api.upstream.seen.length;
      const { isError, text } = await api.call(tool, args);
      expect(isError, text).toBe(false);
      expect(api.upstream.seen.length - before).toBe(1);
      return api.upstream.last;
    },
    /** The result of a call that must be refused with nothing sent. */
    async refused(tool: string, args: object = {}): Promise<Called> {
      const before = api.upstream.seen.length;
      const called = await api.call(tool, args);
      expect(called.outcome, called.text).toMatchObject({ status: "refused", code: "invalid_arguments" });
      expect(called.isError).toBe(true);
      expect(api.upstream.seen.length).toBe(before);
      return called;
    },
  };
  beforeAll(async () => {
    api.upstream = await startUpstream();
    api.worker = await startWorker({
      config: {
        surface: "direct",
        reminder: false,
        limits: { callsPerMinute: 100_000, ...limits },
        connectors: connectors(api.upstream.url).map((connector, index) => ({
          id: `api${index}`,
          confirm: { when: "never" },
          ...(index > 0 && { credential: "none" }),
          ...connector,
        })),
      },
    });
    api.client = await connect(api.worker);
  });
  beforeEach(() => api.upstream.reset());
  afterAll(async () => {
    await api.worker?.close();
    await api.upstream?.close();
  });
  return api;
}
