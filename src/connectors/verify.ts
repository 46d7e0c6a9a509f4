import type { CatalogConnector } from "../core/catalog.ts";
import type { ConnectorConfig } from "../core/config/types.ts";
import type { Connector } from "../core/connector.ts";
import { isDone } from "../core/outcome.ts";
import { isExactNumber } from "../lib/json.ts";
import { splitPath, valueAt } from "../lib/paths.ts";
import { surelyHolds } from "../lib/results/select.ts";
import { remoteUrl, requireHttp } from "./base-url.ts";
import { credentialOfKey } from "./credential.ts";
import { exchange } from "./rest/exchange.ts";
import { judge } from "./rest/judge.ts";
import { type Sender, Upstream } from "./rest/upstream.ts";
import { targetOf } from "./target.ts";
import { RejectedKey } from "./tokens/client-credentials.ts";

export type KeyCheck =
  | { kind: "valid"; account?: string; isOwner: boolean }
  | { kind: "rejected"; status: number }
  | { kind: "unverified" }
  | { kind: "undecided"; reason: string };

/** The route is not for this kind of key. Unlike an outage, asking again will not help. */
const NOT_SERVED = [400, 403, 404, 405];
const TIMEOUT = 10_000;

/** Asks the upstream whether a key is good, and whose it is. Throws a `Refusal` when it cannot ask. */
export async function verifyKey(sender: Sender, connector: Connector, key: string): Promise<KeyCheck> {
  const { id, config } = connector;
  const compiled = sender.deployment.catalog.connectors.find((each) => each.id === id) as CatalogConnector;
  const { route = "", tenant, owner, optional } = config.verify ?? {};
  const [, method = "GET", path = "", query = ""] = /^(\S+)\s+([^?]*)\??(.*)$/.exec(route) ?? [];
  const credential = await credentialOfKey(targetOf(sender, config), key).catch((error: unknown) =>
    error instanceof RejectedKey ? undefined : Promise.reject(error),
  );
  if (!credential) return { kind: "rejected", status: 401 };
  const request = verifierOf(sender, config, compiled).address(
    sender,
    { method: method.toUpperCase(), path, query, headers: {} },
    { credential, isRead: true },
  );
  request.timeoutMs = Math.min(request.timeoutMs, TIMEOUT);
  const received = await exchange(request);
  const reply = await judge({ tool: { localName: "verify", rules: {}, connector }, args: {} }, request, received);
  const status = reply.httpStatus;

  if (!isDone(reply)) {
    if (optional && NOT_SERVED.includes(status ?? 0) && reply.retryAfter === undefined) return { kind: "unverified" };
    const saidNo = status === 401 || status === 403 || (status !== undefined && status < 300 && reply.cause === "api");
    if (saidNo && reply.retryAfter === undefined) return { kind: "rejected", status };
    return { kind: "undecided", reason: status ? `${route} answered ${status}` : `${route} did not answer` };
  }
  // A sign-in page at the end of a redirect is a 200 too.
  if (!("lost" in received) && received.headers.get("content-type")?.includes("text/html")) {
    return { kind: "undecided", reason: `${route} answered with a web page` };
  }
  const valid = { kind: "valid", isOwner: owner === undefined || surelyHolds(reply.data ?? null, owner) } as const;
  if (tenant === undefined) return valid;
  const account = valueAt(reply.data, splitPath(tenant));
  if (typeof account === "string" && account !== "") return { ...valid, account };
  if (typeof account === "number" || isExactNumber(account)) return { ...valid, account: JSON.stringify(account) };
  if (optional) return valid;
  return { kind: "undecided", reason: `the reply to ${route} has no ${tenant}, which verify.tenant names` };
}

/** A remote server's route is relative to its origin. */
function verifierOf({ env }: Sender, config: ConnectorConfig, compiled: CatalogConnector): Upstream {
  if (!config.mcp) return new Upstream(config, compiled);
  const { origin } = new URL(requireHttp(remoteUrl(env, config), config));
  return new Upstream({ ...config, mcp: undefined, baseUrlEnv: undefined }, { baseUrl: origin });
}
