import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import { mountsPackages } from "../../core/config/local.ts";
import type { Config } from "../../core/config/types.ts";
import type { JsonObject } from "../../lib/json.ts";

export type LeanName = "status" | "search" | "auth" | "shapeshift" | "call";

const TEXT = { type: "string" };
const FLAG = { type: "boolean" };
const READS = { annotations: { readOnlyHint: true } };

function input(properties: JsonObject, ...required: string[]): ListedTool["inputSchema"] {
  return { type: "object", properties, ...(required.length > 0 && { required }) } as ListedTool["inputSchema"];
}

/**
 * The five lean tools as they are listed. The text is short because it costs tokens in every conversation, and it does
 * not depend on the catalog.
 */
export function leanTools(config: Pick<Config, "secretsInChat" | "registry">): (ListedTool & { name: LeanName })[] {
  const { secretsInChat } = config;
  return [
    {
      name: "status",
      description: "Start here. Shows the servers, their credentials and health, the mount, the rules and open tasks.",
      inputSchema: input({}),
      ...READS,
    },
    {
      name: "search",
      description:
        "Find tools and servers in plain words. An exact tool name gives its schema. compare gives a table of servers.",
      inputSchema: input({ query: TEXT, compare: FLAG }, "query"),
      ...READS,
    },
    {
      name: "auth",
      description: `Check a server's credential, or get the link where a person adds one. ${secretsInChat ? "value stores one." : "Never ask for secrets."}`,
      inputSchema: input({ server: TEXT, ...(secretsInChat && { value: TEXT }) }, "server"),
      ...(!secretsInChat && READS),
    },
    {
      name: "shapeshift",
      description:
        "Mount a server, or only some tools, and get their signatures. With no server, unmount; keep leaves its connection warm.",
      inputSchema: input({ server: TEXT, keep: FLAG, tools: { type: "array", items: TEXT } }),
      // A client runs a read-only tool without asking, and this one may install a package and run it.
      ...(!mountsPackages(config) && READS),
    },
    {
      name: "call",
      description:
        "Run any tool; no mount is needed. arguments may also hold _select (JMESPath), _confirm and _idempotency_key.",
      inputSchema: input(
        { tool: TEXT, arguments: { type: "object", additionalProperties: true }, server: TEXT },
        "tool",
      ),
    },
  ];
}
