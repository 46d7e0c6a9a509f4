import { programOf } from "../../core/config/local.ts";
import type { Connector } from "../../core/connector.ts";
import { localBridge } from "../../core/local-bridge.ts";
import { Refusal } from "../../core/refusal.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { sha256 } from "../../lib/crypto.ts";
import { isOwnUrl } from "../../lib/hosts.ts";
import { canonicalJson, type Json } from "../../lib/json.ts";
import type { Send } from "../../lib/network.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import type { Credential } from "../credential.ts";
import { forwardedTo } from "../headers.ts";
import { redactorFor } from "../redactor.ts";
import { carrierOf, upstreamUrl } from "../target.ts";
import { bridgeCarrier, localUrl } from "./local.ts";

/**
 * A remote server as one caller reaches it during one request: its URL, and the credential that the caller has for it.
 */
export interface Peer {
  scope: ConnectorAccess;
  connector: Connector;
  url: string;
  send: Send;
  /** It is replaced if the sign-in's token is refreshed during the request. */
  credential: Credential;
  /** The secrets of every credential and cookie that the request has used, so that an echo of any is masked. */
  secrets: string[];
  /**
   * A hash of the tenant, connector, URL, credential and forwarded headers. Callers with the same audience look the
   * same to the server, so cached lists and upstream sessions are kept under it.
   */
  audience: string;
}

export async function peerOf(
  scope: ConnectorAccess,
  connector: Connector,
  findCredential: () => Promise<Credential>,
): Promise<Peer> {
  const { config } = connector;
  const { url, send } = await routeTo(scope, connector);
  const credential = await findCredential();
  // A sign-in is hashed by its id and not its token, so that its sessions and lists survive a refresh of the token.
  const identity = credential.identity ?? identityOfKey(credential, config.sign !== undefined);
  const audience = await sha256(
    canonicalJson([scope.caller.tenant, connector.id, url, identity, forwardedTo(config, scope)]),
  );
  const secrets = [...credential.secrets, ...(localBridge(scope.env)?.secrets ?? [])];
  return { scope, connector, url, send, credential, secrets, audience };
}

async function routeTo(scope: ConnectorAccess, { id, config }: Connector): Promise<Pick<Peer, "url" | "send">> {
  const { env, origin } = scope;
  if (programOf(config)) return { url: localUrl("servers", id), send: await bridgeCarrier(scope, id) };
  const url = upstreamUrl({ env, config });
  // A client's file may well list the `toolweir dev` that serves it.
  if (localBridge(env) && isOwnUrl(new URL(url), origin))
    throw new Refusal("unavailable", `${id} is this toolweir itself, so it is not asked.`);
  return { url, send: carrierOf({ env, config }) };
}

/** Stored sessions are found by this, so its form for a single header or parameter cannot change. */
function identityOfKey({ headers, query = [], key = "" }: Credential, isSigned: boolean): Json {
  return [headers, query[0] ?? null, ...query.slice(1), ...(isSigned ? [key] : [])];
}

/**
 * A redactor for what the server says outside a tool's reply, such as lists, errors and logs. The pipeline redacts
 * replies.
 */
export function redactorOf({ scope, connector, secrets }: Peer): Redactor {
  const redactor = redactorFor(scope, connector);
  redactor.know(...secrets);
  return redactor;
}
