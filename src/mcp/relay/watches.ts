import type { ServerEvent } from "@modelcontextprotocol/server";
import { READY_WITHIN } from "../../connectors/remote/announce.ts";
import type { RemoteConnector } from "../../connectors/remote/connector.ts";
import { type Watch, watch } from "../../connectors/remote/watch.ts";
import { logFault } from "../../core/log.ts";
import type { Scope } from "../../core/scope.ts";
import { unlessRefused } from "../../pipeline/find.ts";
import { publish } from "../../state/events.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { chosenRemotes } from "./remotes.ts";
import { locate } from "./resources.ts";
import { MOST_SUBSCRIPTIONS, type Subscriptions } from "./subscriptions.ts";

// While a caller holds a stream open, the Worker holds one to each server. That is the only time we have their key.

/** For `subscriptions/listen`. It resolves once the servers are listening, so that the acknowledgement is true. */
export async function watchForListener(
  scope: Scope,
  uris: string[],
  emit: (event: ServerEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  const subscriptions: Subscriptions = {};
  for (const uri of uris.slice(0, MOST_SUBSCRIPTIONS)) {
    for (const { connector, uri: own } of await locate(scope, uri))
      subscriptions[connector.id] = { ...subscriptions[connector.id], [uri]: own };
  }
  const onEvent = (event: ServerEvent, isShared: boolean): void =>
    isShared ? void publish(scope, event).catch(() => {}) : emit(event);
  await Promise.all(
    chosenRemotes(scope).map((connector) => startWatch(scope, connector, () => subscriptions, { signal, onEvent })),
  );
}

/** Resolves once the server is listening, or it is plain that it will not be soon. The watch goes on. */
export function startWatch(
  scope: Scope,
  connector: RemoteConnector,
  subscriptions: () => Subscriptions,
  options: Pick<Watch, "signal" | "onEvent"> & Partial<Watch>,
): Promise<void> {
  const { promise: ready, resolve } = Promise.withResolvers<void>();
  const wanted = (): [string, string][] => Object.entries(subscriptions()[connector.id] ?? {});
  const onEvent: Watch["onEvent"] = (event, isShared) => {
    const asked = event.kind === "resource_updated" && wanted().find(([, own]) => own === event.uri)?.[0];
    options.onEvent(asked ? { ...event, uri: asked } : event, isShared);
  };
  const onReady: Watch["onReady"] = (sessionId) => resolve(options.onReady?.(sessionId));
  const run = async (): Promise<void> => {
    if ((await snapshotOf(scope))?.suspended) return;
    await watch(await connector.route(scope), { ...options, onEvent, onReady, uris: wanted().map(([, own]) => own) });
  };
  setTimeout(resolve, READY_WITHIN);
  unlessRefused(run)
    .catch((error: unknown) => logFault("watch", error, scope.requestId))
    .finally(resolve);
  return ready;
}
