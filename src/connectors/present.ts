// Turns a key or a token into what a request carries, as the connector's `auth` says.

import { formsOf, isPlacement, placementsOf, queryName, sendsKey, valuesOf } from "../core/config/auth.ts";
import { BEARER } from "../core/config/credentials.ts";
import type { Auth, AuthValue, Placement } from "../core/config/types.ts";
import { type Env, secretOf } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import { base64 } from "../lib/bytes.ts";
import type { Credential } from "./credential.ts";
import type { Target } from "./target.ts";

/** A key, with whatever else `auth` lists. Where `auth` gets tokens by signing in, a stored key is taken to be one. */
export function present({ env, auth, config }: Target, key: string): Promise<Credential> {
  const placements = formsOf(auth).map((form) => (isPlacement(form) ? form : BEARER));
  return placed(env, placements, { headers: {}, secrets: config.sign ? withSecretHalf(key) : [key], key });
}

/**
 * A bearer token, with the values that `auth` sends for every caller. The token is sent as a bearer token whatever `auth`
 * says of keys, and so is any that replaces it.
 */
export async function presentToken(target: Target, token: Credential): Promise<Credential> {
  const { renew, headers } = token;
  return placed(target.env, fixedIn(target.auth), {
    ...token,
    key: headers.authorization?.replace(/^Bearer /, ""),
    renew: renew && (async () => presentToken(target, await renew())),
  });
}

/** A key such as `id:secret`, and its secret alone, which is all that an upstream may echo. */
export function withSecretHalf(key: string): string[] {
  return key.includes(":") ? [key, key.slice(key.indexOf(":") + 1)] : [key];
}

export async function operatorsSecret(env: Env, name: string): Promise<string> {
  const value = await secretOf(env, name);
  if (value === undefined) throw new Refusal("unavailable", `The operator has not set ${name}.`);
  return value;
}

function fixedIn(auth: Auth): Placement[] {
  return placementsOf(auth).filter((placement) => !sendsKey(placement));
}

async function placed(env: Env, placements: Placement[], base: Credential): Promise<Credential> {
  const credential = { ...base, headers: { ...base.headers }, secrets: [...base.secrets] };
  const { headers, secrets, key = "" } = credential;
  for (const placement of placements) {
    const texts: string[] = [];
    for (const value of valuesOf(placement)) {
      const text = typeof value === "string" ? value.replaceAll("{key}", () => key) : await namedValue(env, value);
      texts.push(text);
      // The token of a value such as `Bearer x` is as secret without its scheme.
      if (typeof value !== "string" || !sendsKey(placement)) secrets.push(text, text.replace(/^\w+ /, ""));
    }
    const [value = "", password = ""] = texts;
    if ("query" in placement) credential.query = [...(credential.query ?? []), { name: queryName(placement), value }];
    else if ("header" in placement) {
      const name = placement.header.toLowerCase();
      headers[name] = name === "cookie" && headers.cookie ? `${headers.cookie}; ${value}` : value;
    } else {
      // A user name cannot hold a colon (RFC 7617), so a key with one is already `user:password`.
      const encoded = base64(password === "" && value.includes(":") ? value : `${value}:${password}`);
      headers.authorization = `Basic ${encoded}`;
      secrets.push(encoded);
    }
  }
  return credential;
}

/** `fetch` throws at a line break in a header, which would look like a connection that broke during a write. */
async function namedValue(env: Env, { secret }: Exclude<AuthValue, string>): Promise<string> {
  const value = await operatorsSecret(env, secret);
  if (/[\0\r\n]/.test(value)) throw new Refusal("unavailable", `The operator's ${secret} is not one line of text.`);
  return value;
}
