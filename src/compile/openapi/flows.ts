// The OAuth endpoints that a description declares.

import { isUnencrypted } from "../../core/config/auth-conflicts.ts";
import type { Auth, AuthForm, ConnectorConfig } from "../../core/config/types.ts";
import { type JsonObject, objectOf } from "../../lib/json.ts";
import { UserError } from "../user-error.ts";
import { textOf } from "./nodes.ts";

type FlowName = "clientCredentials" | "authorizationCode";

const IN_SWAGGER = { clientCredentials: "application", authorizationCode: "accessCode" };

export function flowOf(scheme: JsonObject, name: FlowName): JsonObject | undefined {
  if (scheme.type !== "oauth2") return undefined;
  const flow = scheme.flow === IN_SWAGGER[name] ? scheme : objectOf(objectOf(scheme.flows)[name]);
  return textOf(flow.tokenUrl) ? flow : undefined;
}

export function isUsableUrl(described: string): boolean {
  return described !== "" && !/[{}\s]/.test(described) && !isUnencrypted(described);
}

/** The config's `auth`, with the URLs that it leaves out. `server` is the description's own first server. */
export function withDescribedUrls(auth: Auth, config: ConnectorConfig, schemes: JsonObject[], server?: string): Auth {
  const urlOf = (name: FlowName, field: string, setting: string): string => {
    const described = textOf(schemes.map((scheme) => flowOf(scheme, name)).find(Boolean)?.[field]);
    const url = URL.parse(described);
    // An endpoint on the API's own host moves with it, so that a sandbox's secret does not go to production.
    if (url && server && url.origin === new URL(server).origin) return url.pathname.replace(/^\/+/, "/") + url.search;
    if (isUsableUrl(described)) return described;
    throw new UserError(`Connector "${config.id}": The description gives no usable ${field}, so set auth.${setting}.`);
  };
  const filled = (form: AuthForm): AuthForm => {
    if ("clientCredentials" in form) {
      const { tokenUrl = urlOf("clientCredentials", "tokenUrl", "clientCredentials.tokenUrl") } =
        form.clientCredentials;
      return { clientCredentials: { ...form.clientCredentials, tokenUrl } };
    }
    if (!("oauth" in form)) return form;
    const {
      authorizeUrl = urlOf("authorizationCode", "authorizationUrl", "oauth.authorizeUrl"),
      tokenUrl = urlOf("authorizationCode", "tokenUrl", "oauth.tokenUrl"),
    } = form.oauth;
    return { oauth: { ...form.oauth, authorizeUrl, tokenUrl } };
  };
  return Array.isArray(auth) ? auth.map(filled) : filled(auth);
}
