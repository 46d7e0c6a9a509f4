import type { ParameterStyle } from "../../../core/catalog.ts";
import { InvalidArguments } from "../../../core/refusal.ts";
import { isObject, type Json, type JsonObject } from "../../../lib/json.ts";
import { type Encode, textOf } from "./encoding.ts";

/** https://spec.openapis.org/oas/v3.1.1.html#style-examples */
export interface Styled {
  name: string;
  style: ParameterStyle;
  explode: boolean;
}

/** A name as it is, and its value encoded. */
export type Pair = [name: string, encoded: string];

const DELIMITERS: Partial<Record<ParameterStyle, string>> = {
  spaceDelimited: " ",
  pipeDelimited: "|",
  tabDelimited: "\t",
};

/** The members that have a value. No style can write a null. */
export function membersOf(value: JsonObject | Json[]): [string, Json][] {
  return Object.entries(value).filter((entry): entry is [string, Json] => (entry[1] ?? null) !== null);
}

/** Whether an object's own keys become the names on the wire, in place of the parameter's. */
export function spreads({ style, explode }: Styled, value: Json | undefined): value is JsonObject {
  return explode && isObject(value) && style !== "deepObject" && style !== "json";
}

/** A value in a query, a cookie or a form. */
export function toPairs(styled: Styled, value: Json, encode: Encode): Pair[] {
  const { name, style, explode } = styled;
  if (style === "json") return [[name, encode(JSON.stringify(value))]];
  if (!Array.isArray(value) && !isObject(value)) return [[name, encode(textOf(value))]];
  const members = membersOf(value);
  if (style === "deepObject") {
    // A bracket in a key would close ours, and the rest of the key would name a field that no guard has seen.
    if (members.some(([key]) => /[[\]]/.test(key)))
      throw new InvalidArguments(`A key inside ${name} cannot hold a bracket. Nest an object or a list there instead.`);
    return members.flatMap(([key, member]) => toPairs({ ...styled, name: `${name}[${key}]` }, member, encode));
  }
  if (!explode) return members.length === 0 ? [] : [[name, pieces(value, encode).join(delimiter(style, encode))]];
  if (Array.isArray(value)) return members.map(([, member]) => [name, encode(textOf(member))]);
  return members.flatMap(([key, member]) =>
    toPairs({ name: key, style: isObject(member) ? "deepObject" : "form", explode }, member, encode),
  );
}

/** A value in a path or a header. */
export function toText({ name, style, explode }: Styled, value: Json, encode: Encode): string {
  if (style === "json") return encode(JSON.stringify(value));
  const keyed = explode && isObject(value);
  const parts = keyed
    ? membersOf(value).map(([key, member]) => `${encode(key)}=${encode(textOf(member))}`)
    : pieces(value, encode);
  if (style === "label") return `.${parts.join(explode ? "." : ",")}`;
  if (style !== "matrix") return parts.join(delimiter(style, encode));
  const prefix = keyed ? ";" : `;${encode(name)}=`;
  return prefix + parts.join(explode ? prefix : ",");
}

/** A scalar, the elements of an array, or an object's keys and values in turn. */
export function pieces(value: Json, encode: Encode): string[] {
  if (Array.isArray(value)) return membersOf(value).map(([, member]) => encode(textOf(member)));
  if (isObject(value)) return membersOf(value).flatMap(([key, member]) => [encode(key), encode(textOf(member))]);
  return [encode(textOf(value))];
}

export function joinPairs(pairs: Pair[], encodeName: Encode, separator = "&"): string {
  return pairs.map(([name, encoded]) => `${encodeName(name)}=${encoded}`).join(separator);
}

function delimiter(style: ParameterStyle, encode: Encode): string {
  const char = DELIMITERS[style];
  return char === undefined ? "," : encode(char);
}
