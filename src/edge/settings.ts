import { servesOAuth } from "../core/config/credentials.ts";
import { isOn, variable } from "../core/env.ts";
import { isLocalhost } from "../lib/hosts.ts";
import { secretsOf } from "../state/seal.ts";
import type { Arrival } from "./http/arrival.ts";
import { HttpError } from "./http/http-error.ts";

/**
 * Refuses every request with a 503 that names the setting, while the deployment lacks a secret or a binding that it
 * needs.
 */
export function checkSettings({ env, url, deployment: { config } }: Arrival): void {
  const lacks = (name: string, fix: string): HttpError => new HttpError(503, `This deployment lacks ${name}. ${fix}`);
  if (secretsOf(env).length === 0) throw lacks("TOOLWEIR_SECRET", "Set it with `wrangler secret put TOOLWEIR_SECRET`.");
  for (const binding of [
    "SESSION",
    "TENANT",
    "DIRECTORY",
    ...(servesOAuth(config) ? ["OAUTH_KV" as const] : []),
  ] as const) {
    if (!env[binding]) throw lacks(`the binding ${binding}`, "Add it to wrangler.toml.");
  }
  for (const { id, credential, localUnlessEnv } of config.connectors) {
    if (typeof credential === "object" && variable(env, credential.secret) === undefined) {
      throw lacks(credential.secret, `It is the credential of ${id}. Set it with \`wrangler secret put\`.`);
    }
    if (localUnlessEnv !== undefined && !isLocalhost(url.hostname) && !isOn(env, localUnlessEnv)) {
      throw new HttpError(
        503,
        `${id} is served only on localhost, unless the operator sets ${localUnlessEnv} to true.`,
      );
    }
  }
}
