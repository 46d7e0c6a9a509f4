import type { Json } from "../../index.ts";

/** `String` would throw for a number too long for a double. */
export function toText(value: Json | undefined): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
