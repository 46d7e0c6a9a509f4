import { type Company, type RemoteTool, toolsAmong } from "../connectors/remote/index.ts";
import type { Connector } from "../core/connector.ts";
import type { JsonObject } from "../lib/json.ts";
import { SecretNames } from "../lib/redaction/names.ts";
import { Redactor } from "../lib/redaction/redactor.ts";

export interface StandIn extends Connector {
  fixedTools(): ReadonlyMap<string, RemoteTool>;
}

/** A remote connector with these tools, as its server would list them, that never contacts the server. */
export function standIn({ id, about, config, traits }: Connector, listed: JsonObject[], company?: Company): StandIn {
  const connector: StandIn = {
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
  const tools = toolsAmong(connector, listed, new Redactor(new SecretNames([], [])), company);
  return connector;
}
