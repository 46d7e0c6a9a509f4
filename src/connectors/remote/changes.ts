import type { ServerEvent } from "@modelcontextprotocol/server";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { DAY } from "../../lib/time.ts";
import { RecordSet } from "../../state/record-set.ts";
import type { Message } from "./exchange.ts";
import type { Peer } from "./peer.ts";

/** A copy of a list is never trusted for longer, whatever the server's hint. */
export const LONGEST_TTL = DAY;

const EVENTS: Record<string, ServerEvent> = {
  "notifications/tools/list_changed": { kind: "tools_list_changed" },
  "notifications/prompts/list_changed": { kind: "prompts_list_changed" },
  "notifications/resources/list_changed": { kind: "resources_list_changed" },
};

/**
 * When each audience's lists last changed. It is stored in the tenant, because the isolate that hears of a change is
 * seldom the one that is then asked for the list.
 */
const changes = new RecordSet<{ at: number }>("upstream_change");
/** How many changes this isolate has heard of, by audience. */
const heard = new BoundedMap<string, number>(2000);

export function eventOf({ method, params }: Message): ServerEvent | undefined {
  if (method === "notifications/resources/updated" && typeof params?.uri === "string")
    return { kind: "resource_updated", uri: params.uri };
  return Object.hasOwn(EVENTS, method) ? EVENTS[method] : undefined;
}

/** Makes this audience's copies of the server's lists stale. */
export async function markChanged({ scope, audience }: Peer): Promise<void> {
  heard.set(audience, changesHeard(audience) + 1);
  await changes.put(scope, audience, { meta: { at: Date.now() }, expiresAt: Date.now() + LONGEST_TTL });
}

/**
 * A count that rises whenever this isolate hears of a change. A copy of a list that was made at another count is stale.
 */
export function changesHeard(audience: string): number {
  return heard.get(audience) ?? 0;
}

export async function changedSince({ scope, audience }: Peer, time: number): Promise<boolean> {
  return ((await changes.get(scope, audience))?.meta.at ?? 0) >= time;
}
