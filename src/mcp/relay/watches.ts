import type { ServerEvent } from "@modelcontextprotocol/server";
import type { RemoteConnector, Watch, Watcher } from "../../connectors/remote/index.ts";
import type { ConnectorAccess, Scope } from "../../core/scope.ts";
import { publish } from "../../state/events.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { chosenRemotes } from "./remotes.ts";
import { locate } from "./resources.ts";
import { MOST_SUBSCRIPTIONS, type Subscriptions } from "./subscriptions.ts";

// While a caller holds a stream open to us, the Worker holds one to each server. It cannot listen at other times,
// because it may need the caller's key.

/**
 * Listens to the servers for a `subscriptions/listen` request. It resolves once they are listening, so that the client
 * misses nothing after our acknowledgement.
 */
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
    chosenRemotes(scope).map((connector) =>
      watcherOf(scope, connector, () => subscriptions, { signal, onEvent }).listen(),
    ),
  );
}

/** A watcher of one server that reports each resource under the URI that the client subscribed to. */
export function watcherOf(
  scope: ConnectorAccess,
  connector: RemoteConnector,
  subscriptions: () => Subscriptions,
  watch: Pick<Watch, "signal" | "onEvent" | "onQuestion">,
): Watcher {
  const wanted = (): [string, string][] => Object.entries(subscriptions()[connector.id] ?? {});
  return connector.watcher(scope, {
    ...watch,
    uris: () => wanted().map(([, own]) => own),
    isAllowed: async () => !(await snapshotOf(scope))?.suspended,
    onEvent(event: ServerEvent, isShared: boolean): void {
      const asked = event.kind === "resource_updated" && wanted().find(([, own]) => own === event.uri)?.[0];
      watch.onEvent(asked ? { ...event, uri: asked } : event, isShared);
    },
  });
}
