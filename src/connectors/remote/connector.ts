import type { CatalogConnector } from "../../core/catalog.ts";
import type { Auth, ConnectorConfig } from "../../core/config/types.ts";
import type { Connector, Draft, Prepared, ToolTable, Traits } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { prepareCall } from "./call.ts";
import { closeLink } from "./links.ts";
import { type Freshness, forgetLists, type Listing, listingOf } from "./lists.ts";
import type { ListKind } from "./pages.ts";
import { type Route, routeTo } from "./route.ts";
import { type Table, tableOf } from "./table.ts";

/** Another MCP server. An instance holds no state: what is remembered is kept by tenant, URL and credential. */
export class RemoteConnector implements Connector {
  readonly traits: Traits = { hasUpstream: true, listsLive: true, repliesInJson: false, takesSignIn: true };
  readonly id: string;
  readonly about: string;
  readonly config: ConnectorConfig;
  readonly #auth: Auth;
  readonly #routes = new WeakMap<Scope, Route>();

  constructor(config: ConnectorConfig, { about, auth }: Pick<CatalogConnector, "about" | "auth">) {
    this.id = config.id;
    this.about = about;
    this.config = config;
    this.#auth = auth;
  }

  async tools(scope: Scope, freshness: Freshness = "recent"): Promise<ToolTable> {
    return (await this.#table(scope, freshness)).tools;
  }

  /** What is wrong with the list of tools: those that were skipped, and whether it was cut short. */
  async warnings(scope: Scope): Promise<string[]> {
    return (await this.#table(scope, "recent")).warnings;
  }

  async list(scope: Scope, kind: ListKind, freshness: Freshness = "recent"): Promise<Listing> {
    return listingOf(await this.route(scope), kind, freshness);
  }

  async prepare(draft: Draft): Promise<Prepared> {
    return prepareCall(await this.route(draft.scope), draft);
  }

  /** Ends this caller's upstream session and drops its lists. A caller with no credential has neither. */
  async release(scope: Scope): Promise<void> {
    try {
      const route = await this.route(scope);
      forgetLists(route);
      await closeLink(route);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  /** Throws a `Refusal` when the caller has no credential for this server. */
  async route(scope: Scope): Promise<Route> {
    const route = this.#routes.get(scope) ?? (await routeTo(scope, this, this.#auth));
    this.#routes.set(scope, route);
    return route;
  }

  async #table(scope: Scope, freshness: Freshness): Promise<Table> {
    return tableOf(await this.route(scope), await this.list(scope, "tools", freshness));
  }
}

export function isRemote(connector: Connector | undefined): connector is RemoteConnector {
  return connector instanceof RemoteConnector;
}
