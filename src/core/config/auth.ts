// Questions about a connector's `auth`, whichever of its forms it has.

import type { Auth, AuthForm, AuthValue, ClientCredentials, ConnectorConfig, OAuthClient, Placement } from "./types.ts";

export function formsOf(auth: Auth | undefined): AuthForm[] {
  return Array.isArray(auth) ? auth : auth ? [auth] : [];
}

export function isPlacement(form: AuthForm): form is Placement {
  return !("clientCredentials" in form || "oauth" in form);
}

export function placementsOf(auth: Auth | undefined): Placement[] {
  return formsOf(auth).filter(isPlacement);
}

export function clientCredentialsOf(auth: Auth | undefined): ClientCredentials | undefined {
  return formsOf(auth).find((form) => "clientCredentials" in form)?.clientCredentials;
}

export function oauthClientOf(auth: Auth | undefined): OAuthClient | undefined {
  return formsOf(auth).find((form) => "oauth" in form)?.oauth;
}

export function valuesOf(placement: Placement): AuthValue[] {
  return "basic" in placement ? [placement.basic.user, placement.basic.password] : [placement.value ?? "{key}"];
}

/** Whether a placement sends the key, and not only a value that is the same for every caller. */
export function sendsKey(placement: Placement): boolean {
  return valuesOf(placement).some((value) => typeof value === "string" && value.includes("{key}"));
}

export function queryName({ query }: { query: string }): string {
  return query.replace(/=\{key\}$/, "");
}

/** Where a form lands in a request, such as `query token` or `header authorization`. */
export function placeOf(form: AuthForm): string {
  if ("query" in form) return `query ${queryName(form)}`;
  if (!("header" in form)) return "header authorization";
  const cookie = /^cookie$/i.test(form.header) && typeof form.value === "string" && form.value.split("=")[0];
  return cookie ? `cookie ${cookie}` : `header ${form.header.toLowerCase()}`;
}

/** The names of the operator's secrets that a connector needs. */
export function secretsNamedBy({ credential, auth, anonymous }: ConnectorConfig): string[] {
  const values = [...placementsOf(auth), ...placementsOf(anonymous?.auth)].flatMap(valuesOf);
  return [credential, oauthClientOf(auth)?.clientSecret, ...values].flatMap((value) =>
    typeof value === "object" ? value.secret : [],
  );
}
