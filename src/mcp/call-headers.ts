import {
  fromJsonSchema,
  type JSONRPCRequest,
  type jsonSchemaValidator,
  type McpServer,
} from "@modelcontextprotocol/server";
import type { Client, Scope } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import { findTool } from "../pipeline/find.ts";
import { direct } from "./direct.ts";
import { capabilitiesIn } from "./envelope.ts";
import { remotesOf } from "./relay/remotes.ts";
import { surfaceOf } from "./surfaces.ts";

/** A tool whose schema marks arguments with `x-mcp-header`. A 2026 call must repeat them in `Mcp-Param-*` headers. */
export interface MirroringTool {
  name: string;
  schema: JsonObject;
}

/** The SDK only reads the marks in the schema. The pipeline checks the arguments, so no validator is compiled for it. */
const NO_VALIDATION: jsonSchemaValidator = {
  getValidator: () => () => ({ valid: false, data: undefined, errorMessage: "This schema checks nothing." }),
};

/** The tool that a 2026 call names, if it mirrors arguments. Only a remote tool listed under its own name can. */
export async function mirroringTool(scope: Scope, { params }: JSONRPCRequest): Promise<MirroringTool | undefined> {
  const name = params?.name;
  if (typeof name !== "string" || remotesOf(scope).length === 0 || surfaceOf(scope) !== direct) return undefined;
  // A server's list can depend on the client's capabilities. Logs are dropped, since the request may yet be refused.
  const client: Client = {
    generation: "modern",
    capabilities: capabilitiesIn(params?._meta ?? {}),
    signal: new AbortController().signal,
    log: async () => {},
  };
  const schema = (await findTool({ ...scope, client }, name).catch(() => undefined))?.detail.input;
  return schema && JSON.stringify(schema).includes('"x-mcp-header"') ? { name, schema } : undefined;
}

/**
 * Makes the SDK check a call's `Mcp-Param-*` headers, which it does only for a tool that is registered with it. The
 * callback never runs, because `createServer` goes on to set its own handler for `tools/call`.
 */
export function checkParamHeaders(mcp: McpServer, { name, schema }: MirroringTool): void {
  mcp.registerTool(name, { inputSchema: fromJsonSchema(schema, NO_VALIDATION) }, () => ({
    content: [],
    isError: true,
  }));
}
