import { type Tool as ListedTool, ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { ArgumentSchema } from "../../core/argument-schema.ts";
import type { Tool } from "../../core/connector.ts";
import { log } from "../../core/log.ts";
import type { Outcome } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { oneLine } from "../../lib/text.ts";
import { callTool } from "../../pipeline/call.ts";
import { checkRate } from "../../state/rate.ts";
import { tenantLabel } from "../../state/tenant-id.ts";
import { listTools } from "../direct.ts";
import type { ToolSurface } from "../surface.ts";
import { auth, checkValue } from "./auth.ts";
import { call } from "./call.ts";
import { type LeanName, leanTools } from "./definitions.ts";
import { isMounted, mountedName, mountOf } from "./mount.ts";
import { inMount } from "./resolve.ts";
import { search } from "./search.ts";
import { inventoriesOf, mountedServer, visibleIn } from "./servers.ts";
import { shapeshift } from "./shapeshift.ts";
import { status } from "./status.ts";

/** The four lean tools other than `call`. Each gets arguments that have passed its schema, and answers in prose. */
const GUIDES = { status, search, auth, shapeshift } as Record<
  Exclude<LeanName, "call">,
  (scope: Scope, args: object) => Promise<string>
>;

// These schemas always allow `auth` a value, so that they are the same for every deployment. `checkValue` refuses one
// where the config does.
const SCHEMAS = new Map<string, ArgumentSchema>(
  leanTools({ secretsInChat: true }).map(({ name, inputSchema }) => [
    name,
    new ArgumentSchema(inputSchema as JsonObject),
  ]),
);

/** Five tools in front of any number of servers. */
export const lean: ToolSurface = {
  instructions:
    "Five tools reach all the others: status, search to find one, auth if a credential is missing, shapeshift for a server's signatures, and call to run it. A tool named anywhere else is run through call.",

  async list(scope: Scope): Promise<ListedTool[]> {
    const five = leanTools(scope.deployment.config);
    const tools = await mountedTools(scope);
    if (tools.length === 0) return five;
    const listed = await listTools(scope, tools);
    return [...five, ...listed.map((entry, at) => ({ ...entry, name: mountedName(tools[at] as Tool) }))];
  },

  async call(scope: Scope, name: string, args: JsonObject): Promise<Outcome> {
    const schema = SCHEMAS.get(name);
    if (!schema) return callMounted(scope, name, args);
    return name === "call" ? call(scope, args, schema) : guide(scope, name as keyof typeof GUIDES, args, schema);
  },
};

/**
 * The mounted server's tools, for the session's list. If that server is down there are none, and the five lean tools
 * are still listed.
 */
async function mountedTools(scope: Scope): Promise<Tool[]> {
  const connector = await mountedServer(scope);
  const [inventory] = await inventoriesOf(scope, connector ? [connector] : [], { freshness: "current" });
  if (!inventory) return [];
  const mount = mountOf(scope.session);
  return visibleIn(scope, inventory).filter(
    (tool) => isMounted(mount, tool) && (inventory.table.get(mountedName(tool)) ?? tool) === tool,
  );
}

async function callMounted(scope: Scope, name: string, args: JsonObject): Promise<Outcome> {
  const tool = await inMount(scope, name);
  if (tool && mountedName(tool) === name) return callTool({ scope, tool, arguments: args, via: "lean" });
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `Unknown tool ${oneLine(name, 100)}. Find a tool with search, and run it with call.`,
  );
}

/**
 * Runs one of the `GUIDES`, and logs it. The log line has no arguments, even when verbose, because those of `auth` may
 * hold a secret.
 */
async function guide(
  scope: Scope,
  name: keyof typeof GUIDES,
  given: JsonObject,
  schema: ArgumentSchema,
): Promise<Outcome> {
  const startedAt = Date.now();
  let code: string | undefined;
  try {
    checkRate(scope);
    if (name === "auth") checkValue(scope, given);
    // The schema requires a query, but a comparison of servers is useful without one.
    const args = schema.accept(name === "search" && given.compare ? { query: "", ...given } : given);
    return { status: "ok", text: await GUIDES[name](scope, args) };
  } catch (error) {
    code = error instanceof Refusal ? error.code : "unavailable";
    throw error;
  } finally {
    log("lean", {
      tenant: await tenantLabel(scope.caller.tenant),
      key: scope.caller.id,
      tool: name,
      outcome: code ? "refused" : "ok",
      code,
      total_ms: Date.now() - startedAt,
      request_id: scope.requestId,
    });
  }
}
