import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { announceToStream } from "../../connectors/remote/announce.ts";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { storedLink } from "../../connectors/remote/links.ts";
import { linkOf, requestOn } from "../../connectors/remote/request.ts";
import type { Scope } from "../../core/scope.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { forward } from "./forward.ts";
import { remotesOf } from "./remotes.ts";
import { locate } from "./resources.ts";

/** By connector: what the client calls each resource, and what its server does. */
export type Subscriptions = Record<string, Record<string, string>>;

export const MOST_SUBSCRIPTIONS = 100;
const LONGEST_URI = 2000;

export function subscriptionsIn(state: unknown): Subscriptions {
  return (state ?? {}) as Subscriptions;
}

/** An older client's `resources/subscribe` and `resources/unsubscribe`. Its GET stream carries the updates. */
export async function setSubscribed(scope: Scope, uri: string, isWanted: boolean): Promise<void> {
  const { session } = scope;
  const { InvalidRequest, InvalidParams } = ProtocolErrorCode;
  if (!session) throw new ProtocolError(InvalidRequest, "Subscriptions need a session. Send initialize first.");
  const current = (): Subscriptions => subscriptionsIn(session.get("subscriptions"));
  const count = Object.values(current()).flatMap(Object.keys).length;
  if (isWanted && (count >= MOST_SUBSCRIPTIONS || uri.length > LONGEST_URI))
    throw new ProtocolError(InvalidParams, `The limit is ${MOST_SUBSCRIPTIONS} URIs of ${LONGEST_URI} characters.`);

  const outcomes = await Promise.allSettled(
    (await locate(scope, uri)).map(async ({ connector, uri: own }) => {
      await tell(scope, connector, own, isWanted);
      const { [uri]: _replaced, ...others } = current()[connector.id] ?? {};
      session.set("subscriptions", { ...current(), [connector.id]: isWanted ? { ...others, [uri]: own } : others });
    }),
  );
  const [first] = outcomes;
  if (first?.status === "rejected" && outcomes.every(({ status }) => status === "rejected")) throw first.reason;
  await announceToStream(scope);
}

/** A 2026 server has no such request: it hears of subscriptions when the stream to it is opened. */
async function tell(scope: Scope, connector: RemoteConnector, uri: string, isWanted: boolean): Promise<void> {
  const link = await linkOf(await connector.route(scope));
  if (link.kind === "link" && link.era === "modern") {
    if (link.capabilities.resources?.subscribe || !isWanted) return;
    throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `${connector.id} offers no subscriptions.`);
  }
  await forward(scope, connector, {
    method: isWanted ? "resources/subscribe" : "resources/unsubscribe",
    params: { uri },
  });
}

/** Tells the upstream sessions that are open. One that opens later is told then. */
export async function relayLogLevel(scope: Scope, level: string): Promise<void> {
  if (!scope.session) return;
  const tellOne = async (connector: RemoteConnector): Promise<void> => {
    const route = await connector.route(scope);
    const link = await storedLink(route);
    if (link?.sessionId && link.capabilities.logging)
      await requestOn(route, link, { method: "logging/setLevel", params: { level } }, {});
  };
  await Promise.all(remotesOf(scope).map((connector) => unlessRefused(() => tellOne(connector))));
  await announceToStream(scope);
}
