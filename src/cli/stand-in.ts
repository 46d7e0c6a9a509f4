import { configuredName, remoteTool } from "../connectors/remote/index.ts";
import type { Connector, Tool } from "../core/connector.ts";
import type { JsonObject } from "../lib/json.ts";
import { SecretNames } from "../lib/redaction/names.ts";
import { Redactor } from "../lib/redaction/redactor.ts";

/** A remote connector with these tools, as its server would list them, that never contacts the server. */
export function standIn({ id, about, config, traits }: Connector, listed: JsonObject[]): Connector {
  const redactor = new Redactor(new SecretNames([], []));
  const connector: Connector = {
    id,
    about,
    config,
    // A list that is taken as live would be checked for every tool that a rule names.
    traits: { ...traits, listsLive: false },
    tools: () => tools,
    fixedTools: () => tools,
    prepare: async ({ tool }) => ({
      summary: `${id}: ${tool.localName}`,
      secrets: [],
      timeoutMs: 0,
      send: async () => ({ raw: { status: "failed", cause: "transport" } }),
    }),
  };
  const tools = new Map(
    listed.flatMap((item): [string, Tool][] => {
      const name = configuredName(config, String(item.name));
      try {
        return [[name, remoteTool(connector, item, { name, tasks: "none", redactor })]];
      } catch {
        // The Worker also skips a tool whose schema is broken.
        return [];
      }
    }),
  );
  return connector;
}
