import type {
  CompleteRequest,
  CompleteResult,
  GetPromptResult,
  ReadResourceResult,
} from "@modelcontextprotocol/server";
import type { CatalogConnector } from "../../core/catalog.ts";
import { programOf } from "../../core/config/local.ts";
import type { ConnectorConfig } from "../../core/config/types.ts";
import type { Connector, Draft, Prepared, ToolTable, Traits } from "../../core/connector.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { type Credential, credentialFor } from "../credential.ts";
import { prepareCall } from "./call.ts";
import { complete } from "./completion.ts";
import { closeLink } from "./links.ts";
import { type Freshness, forgetLists, type ServerList, serverListOf } from "./lists.ts";
import type { ListKind } from "./pages.ts";
import { type Peer, peerOf } from "./peer.ts";
import { getPrompt } from "./prompts.ts";
import { readResource } from "./resources.ts";
import { rivalsOf } from "./rivals.ts";
import { sendResponse, setLogLevel, setSubscribed } from "./session.ts";
import { type Table, tableOf } from "./table.ts";
import { type Watch, Watcher } from "./watcher.ts";

/**
 * Another MCP server. One instance serves every caller, so whatever outlives a request is kept elsewhere, by tenant,
 * URL and credential. Unless a method says otherwise, it throws a `Refusal` when the caller has no credential for the
 * server. Prompts, resources and completions come back redacted, and their errors are thrown as `ProtocolError`s.
 */
export class RemoteConnector implements Connector {
  readonly traits: Traits;
  readonly id: string;
  readonly about: string;
  readonly config: ConnectorConfig;
  readonly #peers = new WeakMap<ConnectorAccess, Peer>();

  constructor(config: ConnectorConfig, { about }: Pick<CatalogConnector, "about">) {
    this.traits = { hasUpstream: true, listsLive: true, repliesInJson: false, takesSignIn: !programOf(config) };
    this.id = config.id;
    this.about = about;
    this.config = config;
  }

  async tools(scope: ConnectorAccess, freshness: Freshness = "recent"): Promise<ToolTable> {
    return (await this.#table(scope, freshness)).tools;
  }

  /** What is wrong with the list of tools: those that were skipped, and whether it was cut short. */
  async warnings(scope: ConnectorAccess): Promise<string[]> {
    return (await this.#table(scope, "recent")).warnings;
  }

  /** One of the server's lists, from a cached copy if that is fresh enough. Throws a `Refusal` if it cannot be had. */
  async list(scope: ConnectorAccess, kind: ListKind, freshness: Freshness = "recent"): Promise<ServerList> {
    return serverListOf(await this.peer(scope), kind, freshness);
  }

  async prepare(draft: Draft): Promise<Prepared> {
    return prepareCall(await this.peer(draft.scope), draft);
  }

  /** `name` is the server's own name for the prompt. */
  async getPrompt(
    scope: ConnectorAccess,
    name: string,
    args?: Record<string, string>,
  ): Promise<GetPromptResult | NeedsInput> {
    return getPrompt(await this.peer(scope), name, args);
  }

  /** `params.ref` is in the server's own terms. Gives `undefined` when the server offers no completion. */
  async complete(scope: ConnectorAccess, params: CompleteRequest["params"]): Promise<CompleteResult | undefined> {
    return complete(await this.peer(scope), params);
  }

  /** `uri` is what the server calls the resource, and `clientUri` is what our client does. */
  async readResource(scope: ConnectorAccess, uri: string, clientUri: string): Promise<ReadResourceResult | NeedsInput> {
    return readResource(await this.peer(scope), uri, clientUri);
  }

  /** Subscribes an older client to a resource, or unsubscribes it. The updates arrive through a `watcher`. */
  async setSubscribed(scope: ConnectorAccess, uri: string, isWanted: boolean): Promise<void> {
    await setSubscribed(await this.peer(scope), uri, isWanted);
  }

  /** Passes on the log level that an older client has chosen. */
  async setLogLevel(scope: ConnectorAccess, level: string): Promise<void> {
    await setLogLevel(await this.peer(scope), level);
  }

  /** A way to hear what the server says between calls. Nothing is sent until its `listen` is called. */
  watcher(scope: ConnectorAccess, watch: Watch): Watcher {
    return new Watcher(scope, () => this.peer(scope), watch);
  }

  /** Sends the client's JSON-RPC response to a `Watch.onQuestion`. It is dropped if the caller has no credential. */
  async respond(scope: ConnectorAccess, response: JsonObject): Promise<void> {
    const peer = await this.peer(scope).catch(() => undefined);
    if (peer) await sendResponse(peer, response);
  }

  /** Does what has to be done before this caller can use the server, which for most servers is nothing. */
  async mount(_scope: ConnectorAccess): Promise<void> {}

  /** Ends this caller's upstream session and drops its lists. It does nothing for a caller with no credential. */
  async release(scope: ConnectorAccess): Promise<void> {
    try {
      const peer = await this.peer(scope);
      forgetLists(peer);
      await closeLink(peer);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  /** @internal The caller's URL and credential for this server, worked out once for each request. */
  async peer(scope: ConnectorAccess): Promise<Peer> {
    const peer = this.#peers.get(scope) ?? (await peerOf(scope, this, () => this.credential(scope)));
    this.#peers.set(scope, peer);
    return peer;
  }

  protected credential(scope: ConnectorAccess): Promise<Credential> {
    return credentialFor(scope, this);
  }

  /**
   * Each server's table depends on those of all the servers before it. `begun` shares them within one look, or the work
   * would double with every server in the config.
   */
  async #table(
    scope: ConnectorAccess,
    freshness: Freshness,
    begun = new Map<Connector, Promise<Table>>(),
  ): Promise<Table> {
    const { connectors } = scope.deployment;
    // A server from a registry is not among the deployment's connectors, and comes after all of them.
    const later = connectors.includes(this) ? connectors.slice(connectors.indexOf(this) + 1).filter(isRemote) : [];
    const laterPeers = (): Promise<(Peer | undefined)[]> =>
      Promise.all(later.map((other) => other.peer(scope).catch(() => undefined)));
    const toolsOf = async (rival: Connector): Promise<ToolTable> => {
      if (!isRemote(rival)) return rival.tools(scope);
      const table = begun.get(rival) ?? rival.#table(scope, "aside", begun);
      begun.set(rival, table);
      return (await table).tools;
    };
    const peer = await this.peer(scope);
    // Programs are slow to start, so they start together, and `tableOf` finds their work begun.
    for (const rival of rivalsOf(scope.deployment, this)) if (programOf(rival.config)) toolsOf(rival).catch(() => {});
    return tableOf(peer, await this.list(scope, "tools", freshness), { toolsOf, laterPeers });
  }
}

export function isRemote(connector: Connector | undefined): connector is RemoteConnector {
  return connector instanceof RemoteConnector;
}
