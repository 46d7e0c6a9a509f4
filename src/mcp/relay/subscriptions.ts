import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { announceToStream } from "../../connectors/remote/index.ts";
import type { ConnectorAccess, Scope } from "../../core/scope.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { remotesOf } from "./remotes.ts";
import { locate } from "./resources.ts";

/** A client's subscriptions by connector id. Each maps the client's URI for a resource to the server's own. */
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
      await connector.setSubscribed(scope, own, isWanted);
      const { [uri]: _replaced, ...others } = current()[connector.id] ?? {};
      session.set("subscriptions", { ...current(), [connector.id]: isWanted ? { ...others, [uri]: own } : others });
    }),
  );
  const [first] = outcomes;
  if (first?.status === "rejected" && outcomes.every(({ status }) => status === "rejected")) throw first.reason;
  await announceToStream(scope, session.id);
}

/** Passes an older client's log level to the upstream sessions that are open. One that opens later is told then. */
export async function relayLogLevel(scope: ConnectorAccess, level: string): Promise<void> {
  if (!scope.session) return;
  await Promise.all(remotesOf(scope).map((connector) => unlessRefused(() => connector.setLogLevel(scope, level))));
  await announceToStream(scope, scope.session.id);
}
