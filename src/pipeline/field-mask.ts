// A PATCH with a field mask sets every field that the mask names. One that the body lacks is cleared (Google's AIP-134).

import type { Tool } from "../core/connector.ts";
import { type JsonObject, objectOf } from "../lib/json.ts";
import { foldName } from "../lib/paths.ts";

/** Whether a call's mask covers any of the field at `keys`, which start with `body`. */
export function isInFieldMask({ detail }: Tool, args: JsonObject, keys: string[]): boolean {
  const masks = Object.entries({ ...args, ...objectOf(args.body) }).filter(
    ([name]) => /^(?:update|field)mask/.test(foldName(name)) || name === detail.http?.body?.mask,
  );
  const paths = masks.flatMap(([, mask]) => JSON.stringify(mask ?? "").match(/[\w*.-]+/g) ?? []);
  const field = keys.slice(1).filter((key) => !/^\d+$/.test(key));
  // The body may wrap the resource, and then the mask's paths start inside the wrapper.
  const spellings = keys[0] === "body" ? [field, ...(field.length > 1 ? [field.slice(1)] : [])] : [];
  return paths.some((path) => spellings.some((each) => overlap(path.split("."), each)));
}

/** Whether one path is the start of the other. */
function overlap(masked: string[], field: string[]): boolean {
  return masked.every((key, at) => {
    const other = field[at] ?? "*";
    return key === "*" || other.startsWith("*") || foldName(key) === foldName(other);
  });
}
