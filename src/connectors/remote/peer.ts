import type { Auth } from "../../core/config/types.ts";
import type { Connector } from "../../core/connector.ts";
import type { ConnectorAccess } from "../../core/scope.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson } from "../../lib/json.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { remoteUrl, requireHttp } from "../base-url.ts";
import type { Credential } from "../credential.ts";
import { forwardedTo } from "../headers.ts";
import { redactorFor } from "../redactor.ts";
import { remoteCredential } from "./oauth/credential.ts";

/**
 * A remote server as one caller reaches it during one request: its URL, and the credential that the caller has for it.
 */
export interface Peer {
  scope: ConnectorAccess;
  connector: Connector;
  url: string;
  /** It is replaced if the sign-in's token is refreshed during the request. */
  credential: Credential;
  /** The secrets of every credential that the request has used, so that an echo of an earlier token is masked too. */
  secrets: string[];
  /**
   * A hash of the tenant, connector, URL, credential and forwarded headers. Callers with the same audience look the
   * same to the server, so cached lists and upstream sessions are kept under it.
   */
  audience: string;
}

export async function peerOf(scope: ConnectorAccess, connector: Connector, auth: Auth): Promise<Peer> {
  const { config } = connector;
  const url = requireHttp(remoteUrl(scope.env, config), config);
  const credential = await remoteCredential(scope, connector, auth);
  // A sign-in is hashed by its id and not its token, so that its sessions and lists survive a refresh of the token.
  const identity = credential.identity ?? [credential.headers, credential.query ?? null];
  const audience = await sha256(
    canonicalJson([scope.caller.tenant, connector.id, url, identity, forwardedTo(config, scope)]),
  );
  return { scope, connector, url, credential, secrets: [...credential.secrets], audience };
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
