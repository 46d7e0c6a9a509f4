import { namedSecrets, servesOAuth } from "../core/config/credentials.ts";
import type { Config } from "../core/config/types.ts";
import { type Env, fetcherOf, isOn, isStoredSecret, secretOf, variable } from "../core/env.ts";
import { isLocalhost } from "../lib/hosts.ts";
import { secretsOf } from "../state/seal.ts";
import type { Arrival } from "./http/arrival.ts";
import { HttpError } from "./http/http-error.ts";

/** Settings that the Durable Objects read where they cannot wait for a Secrets Store. */
const NEVER_STORED = [
  "TOOLWEIR_SECRET",
  "TOOLWEIR_WEBHOOK_URL",
  "TOOLWEIR_WEBHOOK_SECRET",
  "OTEL_EXPORTER_OTLP_ENDPOINT",
  "OTEL_EXPORTER_OTLP_HEADERS",
];

interface Named {
  secrets: ReturnType<typeof namedSecrets>;
  /** What cannot be a Secrets Store binding. */
  plain: string[];
}

const namedByConfig = new WeakMap<Config, Named>();

function namedIn(config: Config): Named {
  let named = namedByConfig.get(config);
  if (!named) {
    const variables = config.connectors.flatMap(({ variables = [], baseUrlEnv = [] }) => variables.concat(baseUrlEnv));
    named = { secrets: namedSecrets(config), plain: [...NEVER_STORED, ...variables] };
    namedByConfig.set(config, named);
  }
  return named;
}

/**
 * Reads the secrets that are in a Secrets Store, so that the edge can then ask for them as it does for any variable. It
 * gives nothing to wait for when there are none.
 */
export function loadSecrets(env: Env, config: Config): Promise<unknown> | undefined {
  const names = ["TOOLWEIR_ADMIN_TOKEN", ...namedIn(config).secrets.map(({ name }) => name)];
  const inStore = names.filter((name) => isStoredSecret(env, name));
  return inStore.length > 0 ? Promise.all(inStore.map((name) => secretOf(env, name))) : undefined;
}

/**
 * Refuses every request with a 503 that names the setting, while the deployment lacks a secret or a binding that it
 * needs.
 */
export function checkSettings({ env, url, deployment: { config } }: Arrival): void {
  const lacks = (name: string, fix: string): HttpError => new HttpError(503, `This deployment lacks ${name}. ${fix}`);
  const { secrets, plain } = namedIn(config);
  const misplaced = plain.find((name) => isStoredSecret(env, name));
  if (misplaced !== undefined)
    throw new HttpError(503, `${misplaced} cannot be a Secrets Store binding. Set it with \`wrangler secret put\`.`);
  if (secretsOf(env).length === 0) throw lacks("TOOLWEIR_SECRET", "Set it with `wrangler secret put TOOLWEIR_SECRET`.");
  for (const binding of [
    "SESSION",
    "TENANT",
    "DIRECTORY",
    ...(servesOAuth(config) ? ["OAUTH_KV" as const] : []),
  ] as const) {
    if (!env[binding]) throw lacks(`the binding ${binding}`, "Add it to wrangler.toml.");
  }
  for (const { name, user } of secrets) {
    if (variable(env, name) !== undefined) continue;
    const fix = isStoredSecret(env, name) ? "Its Secrets Store gave no value." : "Set it with `wrangler secret put`.";
    throw lacks(name, `It is a credential of ${user}. ${fix}`);
  }
  for (const { id, binding, localUnlessEnv } of config.connectors) {
    if (binding !== undefined && !fetcherOf(env, binding))
      throw lacks(`the binding ${binding}`, `${id} is reached through it. Add it to wrangler.toml.`);
    if (localUnlessEnv !== undefined && !isLocalhost(url.hostname) && !isOn(env, localUnlessEnv)) {
      throw new HttpError(
        503,
        `${id} is served only on localhost, unless the operator sets ${localUnlessEnv} to true.`,
      );
    }
  }
}
