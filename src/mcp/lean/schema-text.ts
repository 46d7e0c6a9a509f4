import type { Tool } from "../../core/connector.ts";
import type { TenantAccess } from "../../core/scope.ts";
import { strategiesInForce } from "../../pipeline/policy/strategies.ts";
import { publishedInput } from "../publish.ts";

/** A tool's arguments as JSON Schema, exactly as the direct surface would list them to this caller. */
export async function schemaText(scope: TenantAccess, tool: Tool): Promise<string> {
  return JSON.stringify(publishedInput(tool, await strategiesInForce(scope)));
}
