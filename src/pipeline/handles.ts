import type { Tool } from "../core/connector.ts";
import { InvalidArguments } from "../core/refusal.ts";
import { givenFields, withFields } from "../lib/fields.ts";
import type { JsonObject } from "../lib/json.ts";
import { sealShort, unsealShort } from "../state/seal.ts";
import type { TenantRef } from "../state/tenant-stub.ts";

const PREFIX = "handle_";

function binding({ caller }: TenantRef, { connector }: Tool): string {
  return `handle:${caller.tenant}:${connector.id}`;
}

/** Lets a model name a secret that it may not see. Nothing is stored. */
export async function handleFor(scope: TenantRef, tool: Tool, secret: string): Promise<string> {
  return PREFIX + (await sealShort(scope.env, binding(scope, tool), secret));
}

/** Only `secretArguments` take handles: anywhere else, the upstream could be made to echo the secret. */
export async function openHandles(scope: TenantRef, tool: Tool, args: JsonObject): Promise<JsonObject> {
  const fields = (tool.rules.secretArguments ?? []).flatMap((path) => givenFields(args, path));
  const opened = [];
  for (const { keys, value } of fields) {
    if (typeof value !== "string" || !value.startsWith(PREFIX)) continue;
    const secret = await unsealShort(scope.env, binding(scope, tool), value.slice(PREFIX.length));
    if (secret === undefined)
      throw new InvalidArguments(`${keys.join(".")}: this handle is not valid. Read the item again for a new one.`);
    opened.push({ keys, value: secret });
  }
  return withFields(args, opened);
}
