import type { JsonObject } from "../json.ts";
import type { SecretNames } from "./names.ts";

const VALUE_KEYS = new Set(["value", "values", "Value", "Values", "ParameterValue", "OutputValue"]);
const LABEL_KEYS = ["name", "key", "field", "Name", "Key", "ParameterKey", "OutputKey"];

/**
 * The real name of the value under `key`, when the object is a name and value pair. In `{ name: "password", value: "x"
 * }`, `value` is called "password".
 */
export function pairLabel(object: JsonObject, key: string, names: SecretNames): string | undefined {
  if (!VALUE_KEYS.has(key) || names.treatment(key)) return undefined;
  const labels = LABEL_KEYS.map((label) => object[label]).filter((label) => typeof label === "string");
  return labels.find((label) => names.treatment(label)) ?? labels[0];
}
