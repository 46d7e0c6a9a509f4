import type { Tool } from "../../core/connector.ts";
import { knownAmong } from "../../pipeline/policy/known.ts";
import { checkStrategy, type KnownTools } from "../../strategy/check.ts";
import { parseStrategy } from "../../strategy/parse.ts";
import type { AdminClient } from "../admin-client.ts";

/** A rule of a deployment's tenant that names a tool or an argument which today's tools lack. */
export interface StaleRule {
  tenant: string;
  /** The id of the key or grant whose strategy has it. Absent for the tenant's own. */
  key?: string;
  line: number;
  problem: string;
}

const AT_ONCE = 8;

/** `isOpen` says that there may be remote tools which are not among `tools`. */
export async function staleRulesAt(admin: AdminClient, tools: Tool[], isOpen: boolean): Promise<StaleRule[]> {
  const known = knownAmong(tools, isOpen);
  const tenants = (await Array.fromAsync(admin.tenants())).map(({ id }) => id);
  const found: StaleRule[][] = [];
  for (let at = 0; at < tenants.length; at += AT_ONCE)
    found.push(...(await Promise.all(tenants.slice(at, at + AT_ONCE).map((id) => ofTenant(admin, id, known)))));
  return found.flat();
}

async function ofTenant(admin: AdminClient, tenant: string, known: KnownTools): Promise<StaleRule[]> {
  const { strategy, keys = [], grants = [] } = await admin.settingsOf(tenant);
  return [{ id: undefined, strategy }, ...keys, ...grants].flatMap(({ id: key, strategy: text = "" }) =>
    checkStrategy(parseStrategy(text).strategy, known).map(({ line, message }) => ({
      tenant,
      key,
      line,
      problem: message,
    })),
  );
}
