import type { ConnectorConfig } from "../../src/index.ts";

const json = (schema: object) => ({ content: { "application/json": { schema } } });

/** A connector with a tool for each `name METHOD /path`. A write takes the schema given for it, or any object. */
export function bankConnector(
  baseUrl: string,
  routes: string[],
  connector: Partial<ConnectorConfig> = {},
  bodies: Record<string, object> = {},
): ConnectorConfig {
  const paths: Record<string, any> = {};
  for (const route of routes) {
    const [operationId, method, path] = route.split(" ") as [string, string, string];
    const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    }));
    const hasBody = method !== "GET" && method !== "DELETE";
    paths[path] ??= {};
    paths[path][method.toLowerCase()] = {
      operationId,
      parameters,
      requestBody: hasBody ? json(bodies[operationId] ?? { type: "object" }) : undefined,
      responses: { 200: { description: "Done", ...json({ type: "object" }) } },
    };
  }
  const openapi = { openapi: "3.1.0", info: { title: "Bank", version: "1" }, paths };
  const operations = Object.fromEntries(
    routes.map((route) => {
      const [name, key] = route.split(/ (.*)/) as [string, string];
      return [key, { name, ...connector.operations?.[key] }];
    }),
  );
  return { id: "bank", openapi, baseUrl, confirm: { when: "never" }, ...connector, operations };
}
