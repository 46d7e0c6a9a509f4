// Fields in JSON that are secret because of what stands beside them, whatever they are called.

import { isObject, type Json, type JsonObject } from "../json.ts";
import { VALUE_KEYS } from "./labels.ts";
import type { SecretNames, Treatment } from "./names.ts";
import { NOWHERE, type Position, positionOf } from "./positions.ts";

export const SECRET_FLAGS: ReadonlySet<string> = new Set([
  ...["masked", "sensitive", "secret", "secured", "concealed", "Sensitive"],
  ...["is_secret", "isSecret", "is_sensitive", "isSensitive"],
]);
const SECRET_TYPE = /^(?:secure_?string|secret(?:_?text)?|concealed|password|sensitive|encrypted)$/i;

const WHOLE = [positionOf("", "mask_secret")];
const TEXT = [positionOf("", "mask_text")];
const EVERY_FIELD = [positionOf("*", "mask_secret")];
const EVERY_ITEM = [positionOf("data.*", "mask_text"), positionOf("stringData.*", "mask_text")];
/** Where an entry in a map of secrets keeps its value, when it is an object. */
export const IN_AN_ENTRY = ["raw", "computed", "value", "plaintext"].map((key) => positionOf(key, "mask_text"));

/** The rules that the other fields of an object make for the value under `key`. */
export function markedAt(object: JsonObject, key: string, names: SecretNames): readonly Position[] {
  if (VALUE_KEYS.has(key)) {
    if (object[key] === "") return NOWHERE;
    for (const flag in object) if (object[flag] === true && SECRET_FLAGS.has(flag)) return WHOLE;
    return isSecretType(object.type) || isSecretType(object.Type) ? TEXT : NOWHERE;
  }
  if (key === "items") return object.kind === "SecretList" ? EVERY_ITEM : NOWHERE;
  if (key !== "data" && key !== "stringData") return NOWHERE;
  // Kubernetes and Vault put `metadata` beside the values of a secret.
  const isSecret = object.kind === "Secret" || (names.hasSecretData && isObject(object.metadata));
  return isSecret && isObject(object[key]) ? EVERY_FIELD : NOWHERE;
}

/**
 * How to treat the fields of an object under `data` in an operation about secrets. It holds their values, unless it is
 * the envelope of a record, which has an id, or of Vault's list of names.
 */
export function treatmentOfData(data: JsonObject): Treatment {
  return "id" in data || Array.isArray(data.keys) ? "mask_random" : "mask_text";
}

function isSecretType(type: Json | undefined): boolean {
  return typeof type === "string" && SECRET_TYPE.test(type);
}
