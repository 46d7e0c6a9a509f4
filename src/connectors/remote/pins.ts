// A server can change a tool at any time, and with it what the model is told and how the tool is guarded. The lock
// pins each tool as the operator accepted it.

import type { Catalog } from "../../core/catalog.ts";
import { logFault } from "../../core/log.ts";
import { BoundedMap } from "../../lib/bounded-map.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson, type JsonObject, toText } from "../../lib/json.ts";
import { HOUR } from "../../lib/time.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { metaActedOn } from "./declarations.ts";
import type { Peer } from "./peer.ts";

/** A listed tool that the lock does not have, or has in another form. */
export interface Drift {
  item: JsonObject;
  isNew: boolean;
}

const MOST_ALERTS = 10;
/** Every tenant meets the same change, and the operator should hear of it from few of them. */
const operatorToldAt = new BoundedMap<string, number>(500);

/** All of a listed tool that reaches the model or a guard. Its icons do neither. */
export function pinOf(item: JsonObject): JsonObject {
  const { title, description, inputSchema, outputSchema, annotations, execution } = item;
  const meta = metaActedOn(item);
  const _meta = Object.keys(meta).length > 0 ? meta : undefined;
  const pin = canonicalJson({ title, description, annotations, execution, _meta, inputSchema, outputSchema });
  // A server that makes these lists from sets may order them anew each time that it starts.
  const isSet = (key: string, value: unknown): value is string[] =>
    /^(?:required|enum|type)$/.test(key) && Array.isArray(value) && value.every((each) => typeof each !== "object");
  return JSON.parse(pin, (key, value) => (isSet(key, value) ? value.toSorted() : value));
}

/** By the server's name for the tool. It is empty for a server that the lock does not have. */
export function driftIn({ connectors }: Catalog, connectorId: string, items: JsonObject[]): Map<string, Drift> {
  const { pins } = connectors.find(({ id }) => id === connectorId) ?? {};
  const pinned = pins && new Map(pins);
  return new Map(
    items.flatMap((item) => {
      const pin = pinned?.get(toText(item.name));
      return !pinned || pin === canonicalJson(pinOf(item)) ? [] : [[toText(item.name), { item, isNew: !pin }]];
    }),
  );
}

export function driftWarning(connectorId: string, { item, isNew }: Drift): string {
  const what = `${JSON.stringify(item.name)} ${isNew ? "is new" : "has changed"}`;
  return `Of the tools of ${connectorId}, ${what}, and is held back until the operator accepts it with toolweir lock.`;
}

/** What the model may read. It names no tool, since a server chooses those names. */
export function heldBackNote(connectorId: string, count: number): string {
  return `Of the tools of ${connectorId}, ${count} ${count === 1 ? "is" : "are"} new or changed, and held back until the operator accepts that.`;
}

/** Sends `tool.changed` to whoever listens, without the request waiting for that. */
export function alertOfDrift({ scope, connector }: Peer, drifts: Drift[]): void {
  const queue = async (drift: Drift): Promise<void> => {
    const tool = toText(drift.item.name);
    const topic = await sha256(canonicalJson([connector.id, tool, pinOf(drift.item)]));
    const isOperatorTold = Date.now() - (operatorToldAt.get(topic) ?? 0) < HOUR;
    if (!isOperatorTold) operatorToldAt.set(topic, Date.now());
    const alert = { type: "tool.changed", tool, reason: driftWarning(connector.id, drift) } as const;
    await tenantOf(scope).alert(alert, scope.origin, topic, isOperatorTold ? "owner" : undefined);
  };
  const all = Promise.all(drifts.slice(0, MOST_ALERTS).map(queue));
  scope.waitUntil(all.catch((error: unknown) => logFault("alert", error, scope.requestId)));
}
