import type { CatalogConnector } from "../../core/catalog.ts";
import type { ConnectorConfig } from "../../core/config/types.ts";
import { variable } from "../../core/env.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Caller, Runtime } from "../../core/scope.ts";
import type { Span } from "../../core/spans/span.ts";
import type { Credential } from "../credential.ts";
import { connectorHeaders, type Outbound } from "../headers.ts";
import { storeFor } from "../store.ts";
import { carrierOf, upstreamUrl } from "../target.ts";
import type { Exchange } from "./exchange.ts";
import type { HttpRequest } from "./request/index.ts";

/** What sending a request needs. The caller is optional, because there is none yet while a key is being verified. */
export type Sender = Runtime & Outbound & { caller?: Caller; span?: Span };

/** Where a connector's requests go, and with what headers and limits. */
export class Upstream {
  readonly #config: ConnectorConfig;
  readonly #baseUrl: string | undefined;
  readonly #allowOrigins: string[];

  constructor(config: ConnectorConfig, { baseUrl }: Pick<CatalogConnector, "baseUrl">) {
    this.#config = config;
    this.#baseUrl = baseUrl;
    this.#allowOrigins = (config.allowOrigins ?? []).map((origin) => new URL(origin).origin);
  }

  address(
    sender: Sender,
    request: HttpRequest,
    options: { credential: Credential; isRead: boolean; server?: string },
  ): Exchange {
    const { limits } = sender.deployment;
    const { serve, id, timeoutMs } = this.#config;
    const tenant = sender.caller && { env: sender.env, caller: sender.caller };
    return {
      method: request.method,
      url: `${this.#server(sender, options.server)}${request.path}${request.query && `?${request.query}`}`,
      headers: mergeHeaders({ accept: "application/json", ...request.headers }, connectorHeaders(this.#config, sender)),
      body: request.body,
      credential: options.credential,
      secrets: [...options.credential.secrets],
      isRead: options.isRead,
      allowOrigins: this.#allowOrigins,
      timeoutMs: timeoutMs ?? limits.restTimeoutMs,
      replyBytes: limits.replyBytes,
      span: sender.span,
      template: request.template,
      connector: this.#config,
      fetch: serve
        ? (url, init) => serve(new Request(url, init), storeFor(tenant, id))
        : carrierOf({ env: sender.env, config: this.#config }),
    };
  }

  #server({ env }: Sender, own: string | undefined): string {
    const { id, baseUrlEnv } = this.#config;
    const baseUrl = upstreamUrl({ env, config: this.#config, baseUrl: this.#baseUrl });
    if (own === undefined || variable(env, baseUrlEnv) !== undefined) return baseUrl;
    const { origin } = new URL(own);
    if (origin === new URL(baseUrl).origin || this.#allowOrigins.includes(origin)) return own;
    throw new Refusal(
      "unavailable",
      `This operation is served by ${origin}, which is not in the allowOrigins of ${id}.`,
    );
  }
}

/** The operator's headers win over the model's, but not over the type that the body was written in. */
function mergeHeaders(request: Record<string, string>, fixed: Record<string, string>): Record<string, string> {
  const merged = { ...request, ...fixed };
  if (request["content-type"]) merged["content-type"] = request["content-type"];
  if (request.cookie && fixed.cookie) merged.cookie = `${fixed.cookie}; ${request.cookie}`;
  return merged;
}
