import { placementsOf, placeOf } from "../../core/config/auth.ts";
import { BEARER } from "../../core/config/credentials.ts";
import type { Auth, Placement } from "../../core/config/types.ts";
import { tokenFieldsOf } from "../../core/token-fields.ts";
import type { JsonObject } from "../../lib/json.ts";
import { objectOf } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { SECRET_DATA } from "../../lib/redaction/names.ts";
import type { Description } from "./load.ts";
import { textOf } from "./nodes.ts";
import type { ApiOperation } from "./operations.ts";
import type { Replies } from "./replies.ts";

/** Names that are the caller's credential in every API that has them. */
const IS_CREDENTIAL = /^(?:apitoken|privatetoken|hapikey)$/;
/** Names that are more often an id or a setting, so that only a description can make them a credential. */
const IS_CREDENTIAL_IF_SAID = /^(?:appid|auth)$/;
const SAYS_KEY = /^[^.]{0,60}\b(?:key|token|secret)\b/i;
/** Names that are a credential in some APIs, and ordinary data in others. */
const MAY_BE_CREDENTIAL =
  /^x?(?:token|(?:access|o?auth|oauth2|bearer)token|(?:api|access|auth|app|subscription)key|apisecret)$/;
const SAYS_CREDENTIAL =
  /\b(?:auth(?:entication|orization)?|bearer) (?:token|key)|\byour (?:\w+ )?(?:api key|access token)|\b(?:key|token) (?:used )?(?:for|to) auth(?:entic|oriz)/i;
/** A description that is only the name of a credential, as Google's are: "API key." and "OAuth 2.0 token for the current user." */
const NAMES_CREDENTIAL =
  /^(?:the |an )?(?:api key|oauth ?(?:2(?:\.0)? )?(?:access )?token)(?: for the current user| of the caller)?\s*(?:\.|$)/i;
const SAYS_PAGING = /\b(?:pag(?:e|es|ing|ination)|cursor|continu\w+|next|sync)\b/i;

/** Whether a parameter or form field carries the caller's credential. */
export type IsCredential = (field: { name: string; in: string; description: string }) => boolean;

/** The scheme that suits one key best: a header before a query, a cookie or Basic, and then the one named first. */
export function describedAuth(description: Description, operations: ApiOperation[]): Placement | undefined {
  const schemes = securitySchemes(description);
  const requirements = [description.root.security ?? [], ...operations.map(({ security }) => security)].flat();
  const used = new Set(requirements.flatMap((requirement) => Object.keys(objectOf(requirement))));
  const usable = (names: Iterable<string>): Placement[] =>
    [...names].flatMap((name) => authOf(name, schemes.get(name) ?? {}) ?? []).sort((a, b) => rank(a) - rank(b));
  return usable(used)[0] ?? usable(schemes.keys())[0];
}

export function credentialTest(description: Description, operations: ApiOperation[], auth: Auth): IsCredential {
  const placed = (place: string, name: string): string => `${place} ${name.toLowerCase()}`;
  const declared = new Set([placed("header", "Authorization")]);
  for (const placement of placementsOf(auth)) declared.add(placeOf(placement).toLowerCase());
  for (const scheme of securitySchemes(description).values()) {
    if (scheme.type === "apiKey") declared.add(placed(textOf(scheme.in), textOf(scheme.name)));
  }
  const isEverywhere = (name: string): boolean => {
    const users = operations.filter(({ parameters }) => parameters.some((p) => p.name === name && p.in !== "path"));
    return users.length > 2 && users.length > operations.length / 2;
  };
  return ({ name, in: place, description: text }) => {
    if (place === "path") return false;
    if (declared.has(placed(place, name)) || IS_CREDENTIAL.test(foldName(name))) return true;
    const isParameter = place === "query" || place === "header";
    const isSaid = SAYS_CREDENTIAL.test(text) || (isParameter && NAMES_CREDENTIAL.test(text));
    // A bare `key` is far more often a record's, so only its description can make it a credential.
    if (name === "key") return isParameter && isSaid;
    if (IS_CREDENTIAL_IF_SAID.test(foldName(name)))
      return (
        isParameter && (isSaid || (SAYS_KEY.test(text) && !/\b(?:id|identifier|type|whether|filter)\b/i.test(text)))
      );
    if (!MAY_BE_CREDENTIAL.test(foldName(name))) return false;
    return isSaid || (!SAYS_PAGING.test(text) && (place === "header" || isEverywhere(name)));
  };
}

/** The names under which this operation's random values are secrets. One that it also pages by is left out. */
export function tokenFieldsIn(operation: ApiOperation, replies: Replies): string[] {
  const paging = operation.parameters.filter((p) => p.in === "query" && SAYS_PAGING.test(textOf(p.description)));
  const fields = tokenFieldsOf(
    `${operation.route} ${operation.id}`,
    () => replies.textFields([operation]),
    operation.summary,
  );
  // A map of text under `data` is how Kubernetes and its like hold the values of a secret.
  const maps = fields.includes("data") && replies.hasTextMap(operation, "data") ? [SECRET_DATA] : [];
  return [...new Set([...fields.filter((field) => !paging.some(({ name }) => name === field)), ...maps])];
}

export function securitySchemes({ root, references }: Description): Map<string, JsonObject> {
  const schemes = new Map<string, JsonObject>();
  for (const [name, node] of Object.entries(
    objectOf(root.securityDefinitions ?? objectOf(root.components).securitySchemes),
  )) {
    try {
      schemes.set(name, references.resolve(node));
    } catch {
      // A scheme that cannot be read is treated as undeclared, so the default applies.
    }
  }
  return schemes;
}

export function authOf(label: string, scheme: JsonObject): Placement | undefined {
  const name = textOf(scheme.name);
  const kind = textOf(scheme.type === "http" ? scheme.scheme : scheme.type).toLowerCase();
  if (["bearer", "oauth2", "openidconnect"].includes(kind)) return BEARER;
  if (kind === "basic") return { basic: { user: "{key}", password: "" } };
  if (kind === "token") return { header: "Authorization", value: "Token {key}" };
  if (kind !== "apikey" || !name) return undefined;
  if (scheme.in === "query") return { query: name };
  if (scheme.in === "cookie") return { header: "Cookie", value: `${name}={key}` };
  if (name.toLowerCase() !== "authorization") return { header: name, value: "{key}" };
  // Swagger has no Bearer scheme, so descriptions give the word before the key in prose.
  const prose = `${label} ${textOf(scheme.description)}`;
  if (/bearer/i.test(prose)) return BEARER;
  const word = /["'`](token)\b/i.exec(prose)?.[1];
  return { header: "Authorization", value: word ? `${word} {key}` : "{key}" };
}

function rank(auth: Placement): number {
  if ("header" in auth) return auth.header === "Cookie" ? 2 : 0;
  return "query" in auth ? 1 : 3;
}
