// Compares what a description requires of a request with what the connector's `auth` sends.

import { formsOf, placeOf } from "../core/config/auth.ts";
import type { Auth, AuthForm, ConnectorConfig, Placement } from "../core/config/types.ts";
import { type JsonObject, objectOf, stringsOf } from "../lib/json.ts";
import { flowOf, isUsableUrl } from "./openapi/flows.ts";
import { textOf } from "./openapi/nodes.ts";
import type { ApiOperation } from "./openapi/operations.ts";
import { authOf } from "./openapi/security.ts";
import type { Suggestion } from "./report.ts";
import { someOf } from "./user-error.ts";

/** One credential that an operation requires. Its placement is absent for a client certificate. */
interface Need {
  name: string;
  scheme: JsonObject;
  placement?: Placement;
  scopes: string[];
}

interface AuthNeeds extends Pick<Suggestion, "auth" | "oauth"> {
  warnings: string[];
}

/** Of several keys, the one that is the caller's own is usually called this, and the others name the app. */
const IS_CALLERS = /token|authorization|secret|password/i;
const MOST_SCOPES = 20;

export function authNeeds(
  config: ConnectorConfig,
  auth: Auth,
  schemes: Map<string, JsonObject>,
  operations: ApiOperation[],
): AuthNeeds {
  // What a hook adds cannot be known here.
  if (config.credential === "none" || config.sign) return { warnings: [] };
  const choices = operations.map((operation) => choicesOf(operation, schemes)).filter((each) => each.length > 0);
  const sent = new Set([
    ...formsOf(auth).map(placeOf),
    ...[...Object.keys(config.headers ?? {}), ...(config.forwardHeaders ?? [])].map(
      (name) => `header ${name.toLowerCase()}`,
    ),
    ...(config.credential === "signIn" ? ["header authorization"] : []),
  ]);
  const isSent = ({ placement }: Need): boolean =>
    placement ? sent.has(placeOf(placement)) : config.binding !== undefined;
  const lacking = (choice: Need[]): Need[] => choice.filter((need) => !isSent(need));
  const nearest = choices.map((each) => each.toSorted((a, b) => lacking(a).length - lacking(b).length)[0] ?? []);
  // An operator who chose another scheme than the description's knows better. Half of a pair is always a mistake.
  const unmet = nearest.filter((choice) => lacking(choice).length > 0 && (!config.auth || choice.some(isSent)));
  const commonest = [...Map.groupBy(unmet, (choice) => choice.map(({ name }) => name).join()).values()].sort(
    (a, b) => b.length - a.length,
  )[0];

  const flowsIn = (name: "clientCredentials" | "authorizationCode"): Need[] =>
    nearest.flat().filter(({ scheme }) => flowOf(scheme, name));
  const [exchanged, signedIn] = [flowsIn("clientCredentials"), flowsIn("authorizationCode")];
  const takesPlainKey = choices.some((each) =>
    each.some((choice) => choice.length > 0 && choice.every(({ scheme }) => scheme.type !== "oauth2")),
  );
  const isDefault = !config.auth && config.credential !== "signIn";
  const needsExchange = isDefault && exchanged.length > 0 && signedIn.length === 0 && !takesPlainKey;
  const hasUrl = exchanged.every(({ scheme }) => isUsableUrl(textOf(flowOf(scheme, "clientCredentials")?.tokenUrl)));
  const tokenUrl = hasUrl ? {} : { tokenUrl: "https://TOKEN-HOST.invalid/token" };
  const exchange = needsExchange ? { clientCredentials: { ...tokenUrl, ...scopesOf(exchanged) } } : undefined;
  const isUsual = commonest !== undefined && commonest.length * 2 > choices.length;
  const together = isDefault && isUsual ? listFor(config.id, commonest[0] ?? [], exchange) : undefined;

  const missing = unmet
    .flatMap(lacking)
    .map(({ placement }) => (placement ? `the ${placeOf(placement)}` : "a client certificate"));
  const fix = together
    ? `Set auth: ${sourceOf(together)}.`
    : "List each credential in auth, or set binding for a certificate.";
  const count = unmet.length === 1 ? "One operation needs" : `${unmet.length} operations need`;
  return {
    auth: together ?? exchange,
    oauth: isDefault && signedIn.length > 0 && !takesPlainKey ? scopesOf(signedIn) : undefined,
    warnings: [
      unmet.length > 0 && `${count} a credential that is not sent: ${someOf(missing)}. ${fix}`,
      exchange &&
        "The API wants a client id and secret exchanged for a token, and the key is sent as it is. " +
          `Set auth: ${sourceOf(together ?? exchange)}, and give id:secret as the key.`,
    ].filter((warning) => typeof warning === "string"),
  };
}

/** A setting as it would be written in a config. */
export function sourceOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sourceOf).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, inner]) => `${name}: ${sourceOf(inner)}`);
  return fields.length > 0 ? `{ ${fields.join(", ")} }` : "{}";
}

/**
 * The sets of credentials that would each satisfy an operation. Some descriptions offer keys as alternatives and then
 * list them all as required parameters, which are hidden from the model, so those belong to every set.
 */
function choicesOf({ security, parameters }: ApiOperation, schemes: Map<string, JsonObject>): Need[][] {
  const needOf = (name: string, scopes: string[] = []): Need[] => {
    const scheme = schemes.get(name) ?? {};
    const placement = authOf(name, scheme);
    return placement || scheme.type === "mutualTLS" ? [{ name, scheme, placement, scopes }] : [];
  };
  const asParameters = [...schemes]
    .filter(([, scheme]) => parameters.some((p) => p.required === true && p.in === scheme.in && p.name === scheme.name))
    .flatMap(([name]) => needOf(name));
  const choices = security.map((requirement) =>
    Object.entries(objectOf(requirement)).flatMap(([name, scopes]) => needOf(name, stringsOf(scopes))),
  );
  return (choices.length === 0 && asParameters.length > 0 ? [[]] : choices).map((choice) => [
    ...choice,
    ...asParameters.filter(({ name }) => !choice.some((need) => need.name === name)),
  ]);
}

/** One of the credentials is the caller's key, and each other one is a secret of the operator's. */
function listFor(id: string, needs: Need[], exchange: AuthForm | undefined): AuthForm[] | undefined {
  const byPlace = new Map(needs.flatMap(({ placement }) => (placement ? [[placeOf(placement), placement]] : [])));
  if (byPlace.size < 2) return undefined;
  const places = [...byPlace.keys()];
  const own =
    places.find((place) => place === "header authorization") ??
    places.find((place) => IS_CALLERS.test(place)) ??
    places[0];
  return [...byPlace].map(([place, placement]): AuthForm => {
    if (place === own || "basic" in placement) return exchange ?? placement;
    const secret = `${id}_${place.replace(/^\w+ (?:x-)?/, "")}`
      .toUpperCase()
      .replace(/\W+/g, "_")
      .replace(/^(?=\d)/, "_");
    return { ...placement, value: { secret } };
  });
}

/** Asking for a long list of scopes is more likely to be refused than asking for the client's default. */
function scopesOf(needs: Need[]): { scopes?: string[] } {
  const scopes = [...new Set(needs.flatMap((need) => need.scopes))].filter((scope) => /^[!#-[\]-~]+$/.test(scope));
  return scopes.length > 0 && scopes.length <= MOST_SCOPES ? { scopes } : {};
}
