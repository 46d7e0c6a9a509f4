import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../lib/json.ts";
import { deliver } from "./exchange.ts";
import { forward } from "./forward.ts";
import { storedLink } from "./links.ts";
import type { Peer } from "./peer.ts";
import { linkOf, requestOn } from "./request.ts";

// What an older client says to its own session, passed on to the upstream session that we keep for that client.

/** A 2026 server has no request for this, so nothing is sent to one. It is given the URIs when a watch begins. */
export async function setSubscribed(peer: Peer, uri: string, isWanted: boolean): Promise<void> {
  const link = await linkOf(peer);
  if (link.kind === "link" && link.era === "modern") {
    if (link.capabilities.resources?.subscribe || !isWanted) return;
    throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `${peer.connector.id} offers no subscriptions.`);
  }
  await forward(peer, { method: isWanted ? "resources/subscribe" : "resources/unsubscribe", params: { uri } });
}

/** No upstream session is opened just for this, because a new one is told the level after its handshake. */
export async function setLogLevel(peer: Peer, level: string): Promise<void> {
  const link = await storedLink(peer);
  if (link?.sessionId && link.capabilities.logging)
    await requestOn(peer, link, { method: "logging/setLevel", params: { level } }, {});
}

/** Sends the client's response to a request of the server's. It is dropped if the upstream session has ended. */
export async function sendResponse(peer: Peer, response: JsonObject): Promise<void> {
  const link = await storedLink(peer);
  if (link) await deliver(peer, link, response);
}
