import type { Auth } from "../../core/config/types.ts";
import type { Connector } from "../../core/connector.ts";
import type { Scope } from "../../core/scope.ts";
import { sha256 } from "../../lib/crypto.ts";
import { canonicalJson } from "../../lib/json.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { remoteUrl, requireHttp } from "../base-url.ts";
import type { Credential } from "../credential.ts";
import { forwardedTo } from "../headers.ts";
import { redactorFor } from "../redactor.ts";
import { remoteCredential } from "./oauth/credential.ts";

/** One caller's way to one remote server, for the length of one request. */
export interface Route {
  scope: Scope;
  connector: Connector;
  url: string;
  /** Replaced when a sign-in is renewed. */
  credential: Credential;
  /** Of every credential that the request has used. */
  secrets: string[];
  /** The same only for callers whom the server cannot tell apart. Everything remembered is kept under it. */
  audience: string;
}

export async function routeTo(scope: Scope, connector: Connector, auth: Auth): Promise<Route> {
  const { config } = connector;
  const url = requireHttp(remoteUrl(scope.env, config), config);
  const credential = await remoteCredential(scope, connector, auth);
  // A sign-in keeps its identity, and so its sessions, when its token is renewed.
  const identity = credential.identity ?? [credential.headers, credential.query ?? null];
  const audience = await sha256(
    canonicalJson([scope.caller.tenant, connector.id, url, identity, forwardedTo(config, scope)]),
  );
  return { scope, connector, url, credential, secrets: [...credential.secrets], audience };
}

/** For whatever the server says outside a tool's reply. */
export function redactorOf({ scope, connector, secrets }: Route): Redactor {
  const redactor = redactorFor(scope, connector);
  redactor.know(...secrets);
  return redactor;
}
