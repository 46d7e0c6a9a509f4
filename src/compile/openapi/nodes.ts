import { isObject, type Json, type JsonObject } from "../../support/json.ts";

// A description is other people's data: any part of it may be missing or of the wrong type.

export function objectOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

export function textOf(value: Json | undefined): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}
