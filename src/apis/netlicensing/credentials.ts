import { type CallInfo, isMasked, type Json, type JsonObject, mask } from "../../index.ts";
import { PAYMENT_METHOD, TOKEN } from "./entities.ts";
import { flatten, itemsOf, objectOf, objectsOf } from "./reply.ts";
import { toText } from "./text.ts";

/** The properties of a token to mask. Its `number` is the API key itself, or the secret part of its shop URL. */
const TOKEN_SECRETS = new Set(["number", "shopURL", "privateKey"]);

/**
 * The properties of a payment method that are shown. All others are masked, because each payment provider names its
 * credential properties differently.
 */
const SAFE_PAYMENT_PROPERTIES = new Set(["number", "name", "active", "inUse"]);

type Rule = (name: string) => boolean;

/**
 * The reply with logos removed and credentials masked. `showTokens` leaves tokens whole, for the reply that creates
 * one.
 */
export function withoutCredentials(reply: Json, kind: string, { showTokens = false } = {}): JsonObject {
  const whole = objectOf(reply);
  if (itemsOf(reply).length === 0) return whole;
  const item = itemsOf(reply).map((each) => masked(each, ruleFor(each.type ?? kind, showTokens)));
  return { ...whole, items: { ...objectOf(whole.items), item } };
}

function ruleFor(kind: Json, showTokens: boolean): Rule {
  if (kind === PAYMENT_METHOD.kind) return (name) => !SAFE_PAYMENT_PROPERTIES.has(name);
  return (name) => kind === TOKEN.kind && !showTokens && TOKEN_SECRETS.has(name);
}

function masked(item: JsonObject, isSecret: Rule): JsonObject {
  const property = objectsOf(item.property)
    .filter(({ name }) => name !== "logo")
    .map((entry) => (isSecret(toText(entry.name)) ? { ...entry, value: mask(toText(entry.value)) } : entry));
  const list = objectsOf(item.list)
    .filter(({ name }) => name !== "logo")
    .map((nested) => masked(nested, isSecret));
  return { ...item, ...(item.property && { property }), ...(item.list && { list }) };
}

/**
 * Gives a token a handle, which the model can pass in place of the number that it may not see. The token that is the
 * caller's own key arrives already masked, and so gets no handle.
 */
export async function handleOf(token: JsonObject, call: CallInfo): Promise<JsonObject> {
  const number = call.arguments[TOKEN.argument] ?? flatten(token).number;
  return typeof number === "string" && number !== "" && !isMasked(number) ? { handle: await call.handle(number) } : {};
}
