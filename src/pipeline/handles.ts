import type { Tool } from "../core/connector.ts";
import { InvalidArguments } from "../core/refusal.ts";
import type { Scope } from "../core/scope.ts";
import type { JsonObject } from "../lib/json.ts";
import { splitPath, valueAt, withValueAt } from "../lib/paths.ts";
import { sealShort, unsealShort } from "../state/seal.ts";

const PREFIX = "handle_";

function binding({ caller }: Scope, { connector }: Tool): string {
  return `handle:${caller.tenant}:${connector.id}`;
}

/** Lets a model name a secret that it may not see. Nothing is stored. */
export async function handleFor(scope: Scope, tool: Tool, secret: string): Promise<string> {
  return PREFIX + (await sealShort(scope.env, binding(scope, tool), secret));
}

/** Only `secretArguments` take handles: anywhere else, the upstream could be made to echo the secret. */
export async function openHandles(scope: Scope, tool: Tool, args: JsonObject): Promise<JsonObject> {
  let opened = args;
  for (const path of tool.rules.secretArguments ?? []) {
    const value = valueAt(args, splitPath(path));
    if (typeof value !== "string" || !value.startsWith(PREFIX)) continue;
    const secret = await unsealShort(scope.env, binding(scope, tool), value.slice(PREFIX.length));
    if (secret === undefined)
      throw new InvalidArguments(`${path}: this handle is not valid. Read the item again for a new one.`);
    opened = withValueAt(opened, splitPath(path), secret);
  }
  return opened;
}
