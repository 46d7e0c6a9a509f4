import { isObject, type Json, type JsonObject, objectOf } from "../lib/json.ts";
import { clip, oneLine } from "../lib/text.ts";
import type { Failed } from "./outcome.ts";

const LONGEST_PART = 1000;
const MOST_FIELD_ERRORS = 20;
const FIELD_ERROR_KEYS =
  "errors Errors field_errors fieldErrors validation_errors invalid-params invalid_params violations details detail message error".split(
    " ",
  );

/** One line for a redacted failure. APIs put the same facts under many names, and this knows the usual ones. */
export function errorText(failed: Failed): string {
  const { cause, problem, httpStatus } = failed;
  if (cause === "tool")
    return (
      failed.text ??
      failed.blocks?.find((block) => block.type === "text")?.text ??
      problem?.message ??
      "The tool failed."
    );
  if (cause === "transport") return `TransportError: ${problem?.message}`;

  const outer: JsonObject = isObject(failed.data) ? failed.data : { errors: failed.data };
  const body = isObject(outer.error) ? { ...outer, ...outer.error } : outer;
  const said = problem?.message ?? firstText(body, "message", "error", "errorMessage", "error_message", "msg", "title");
  const detail = problem?.detail ?? firstText(body, "detail", "details", "error_description", "description");
  const fields = fieldErrors(body);
  const code = problem?.code ?? codeOf(body, httpStatus);
  const retryAfter = failed.retryAfter ?? [body.retry_after, body.retryAfter].find((wait) => typeof wait === "number");
  const requestId = failed.requestId ?? firstText(body, "requestId", "request_id");
  const message =
    said ??
    detail ??
    (failed.status === "partial" && (httpStatus ?? 0) < 300 ? "Only part of the write was done." : undefined) ??
    firstText(firstError(body), "title") ??
    unrecognised(failed, fields !== undefined) ??
    `HTTP ${httpStatus}`;
  const status = [httpStatus, code && clip(code, 100)].filter(Boolean).join(" ");
  return [
    `ApiError (${status}): ${oneLine(message, LONGEST_PART)}`,
    detail && detail !== message && `Detail: ${oneLine(detail, LONGEST_PART)}`,
    fields && `Fields: ${fields}`,
    requestId && `request_id=${clip(requestId, 200)}`,
    retryAfter !== undefined && `retry_after=${retryAfter}s`,
  ]
    .filter(Boolean)
    .join(" | ");
}

function codeOf(body: JsonObject, httpStatus: number | undefined): string | undefined {
  const numbered = [body.code, body.error_code, body.errorCode].find(
    (code) => typeof code === "number" && code !== httpStatus,
  );
  const named = typeof body.status === "string" && /^[A-Z]+_[A-Z_]+$/.test(body.status) ? body.status : undefined;
  const listed = firstText(body, "message") === undefined ? firstText(firstError(body), "code") : undefined;
  return firstText(body, "code", "error_code", "errorCode") ?? numbered?.toString() ?? named ?? listed;
}

/** JSON:API puts everything in a list. */
function firstError({ errors }: JsonObject): JsonObject {
  return Array.isArray(errors) && isObject(errors[0]) ? errors[0] : {};
}

function firstText(object: JsonObject, ...names: string[]): string | undefined {
  const lower = new Map(Object.entries(object).map(([key, value]) => [key.toLowerCase(), value]));
  return names
    .map((name) => lower.get(name.toLowerCase()))
    .find((value): value is string => typeof value === "string" && value.trim() !== "");
}

/** A body in no shape that we know is still the best account of what went wrong. */
function unrecognised({ data, text }: Failed, hasFields: boolean): string | undefined {
  if (text !== undefined) return text.trim() || undefined;
  if (typeof data === "string") return data;
  const json = JSON.stringify(data ?? {});
  return hasFields || json.length <= 2 ? undefined : json;
}

function fieldErrors(body: JsonObject): string | undefined {
  const found = FIELD_ERROR_KEYS.map((name) => body[name]).find(
    (value) => Array.isArray(value) || (isObject(value) && value !== body.error),
  );
  if (found === undefined) return typeof body.param === "string" ? oneLine(body.param, LONGEST_PART) : undefined;
  const lines = Array.isArray(found)
    ? found.map(listedError)
    : Object.entries(found as JsonObject).map(([field, error]) => `${field}: ${asText(error)}`);
  const more = lines.length > MOST_FIELD_ERRORS ? [`and ${lines.length - MOST_FIELD_ERRORS} more`] : [];
  return [...lines.slice(0, MOST_FIELD_ERRORS).map((line) => oneLine(line, 300)), ...more].join("; ") || undefined;
}

function listedError(error: Json): string {
  if (!isObject(error)) return asText(error);
  const source = objectOf(error.source);
  const where =
    error.field ??
    error.fieldNames ??
    error.loc ??
    error.path ??
    error.pointer ??
    source.pointer ??
    source.parameter ??
    error.param ??
    error.property ??
    error.name;
  const what =
    firstText(error, "message", "msg", "detail", "reason", "description", "title", "issue", "code") ??
    JSON.stringify(error);
  const field = Array.isArray(where) ? where.map(asText).join(".") : asText(where ?? "");
  return field === "" ? what : `${field}: ${what}`;
}

function asText(value: Json | undefined): string {
  if (Array.isArray(value)) return value.map(listedError).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value ?? null);
}
