import type { Tool } from "../core/connector.ts";
import { InvalidArguments } from "../core/refusal.ts";
import { isExactNumber, isObject, type Json, type JsonObject, tryParseJson } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { foldName, splitPath, valueAt, withoutField, withValueAt } from "../lib/paths.ts";
import { isMasked } from "../lib/redaction/mask.ts";
import { stringsIn } from "../lib/strings.ts";
import { clip } from "../lib/text.ts";
import { openHandles } from "./handles.ts";
import type { Call, Controls } from "./types.ts";

/** Takes our own arguments out from among the tool's. */
export function splitControls({ tool, arguments: all }: Pick<Call, "tool" | "arguments">): [JsonObject, Controls] {
  const { _select, _confirm, _idempotency_key, ...given } = all;
  const alias = tool.connector.config.confirmAlias;
  const aliased = alias === undefined ? undefined : control(alias, given[alias]);
  if (alias !== undefined) delete given[alias];
  const select = control("_select", _select);
  const confirm = control("_confirm", _confirm) ?? aliased;
  return [given, { select, confirm, idempotencyKey: control("_idempotency_key", _idempotency_key) }];
}

function control(name: string, value: Json | undefined): string | undefined {
  if (value === undefined || value === null || value === "") return undefined;
  if (typeof value === "string") return value;
  // `_confirm: true` is a model's first guess. It earns a preview, as any token that is not ours does.
  if (typeof value === "number" || isExactNumber(value) || name.includes("confirm")) return JSON.stringify(value);
  throw new InvalidArguments(`${name} must be a string.`);
}

/** The arguments as the connector will get them: repaired, valid, and with the operator's fields in force. */
export async function finalArguments(
  { scope, tool }: Pick<Call, "scope" | "tool">,
  given: JsonObject,
): Promise<JsonObject> {
  const own = withoutOurFields(tool, withoutApiToken(given, scope.caller.key));
  // Validation may turn JSON text into an object, in which a field could have been hiding.
  const valid = withoutOurFields(tool, tool.schema.accept(withDefaults(tool, own)));
  if (tool.connector.config.strictBody) refuseUndeclared(tool, valid);
  if (tool.effect !== "read") refuseMasks(valid);
  const opened = tool.rules.secretArguments ? await openHandles(scope, tool, valid) : valid;
  return Object.entries(tool.rules.force ?? {}).reduce((args, [path, value]) => force(args, path, value), opened);
}

/** Some clients' set-ups still pass the key as an argument. It can agree with the request's, but never replace it. */
function withoutApiToken(args: JsonObject, key: string | undefined): JsonObject {
  if (!Object.hasOwn(args, "api_token")) return args;
  const { api_token, ...rest } = args;
  if (api_token === key || api_token === null) return rest;
  throw new InvalidArguments("api_token: credentials come from the connection, never from arguments. Leave it out.");
}

function withoutOurFields({ rules, detail }: Tool, args: JsonObject): JsonObject {
  const paths = [...Object.keys(rules.force ?? {}), ...(rules.hide ?? []), ...(detail.credentialFields ?? [])];
  return paths.map(splitPath).reduce((kept, keys) => withoutField(parsedAlong(kept, keys), keys), args);
}

/** A body sent as JSON text is parsed here only if it holds one of our fields, which validation would trip over. */
function parsedAlong(args: JsonObject, [top, inner]: string[]): JsonObject {
  const text = top === undefined || inner === undefined ? undefined : valueAt(args, [top]);
  const parsed = typeof text === "string" ? tryParseJson(text) : undefined;
  const holdsField = isObject(parsed) && Object.keys(parsed).some((key) => foldName(key) === foldName(inner ?? ""));
  return holdsField ? { ...args, [top as string]: parsed } : args;
}

function withDefaults({ rules }: Tool, args: JsonObject): JsonObject {
  const missing = Object.entries(rules.defaults ?? {}).filter(([name]) => (valueAt(args, [name]) ?? null) === null);
  return missing.length === 0 ? args : { ...args, ...Object.fromEntries(missing) };
}

function force(args: JsonObject, path: string, value: Json): JsonObject {
  return withValueAt(args, splitPath(path), value);
}

function refuseUndeclared({ schema }: Tool, { body }: JsonObject): void {
  const declared = schema.propertiesAt(["body"]);
  const unknown = declared && isObject(body) ? Object.keys(body).find((name) => !declared.includes(name)) : undefined;
  if (unknown === undefined) return;
  throw new InvalidArguments(`body.${clip(unknown, 100)} is not a known field.${didYouMean(unknown, declared ?? [])}`);
}

function refuseMasks(args: JsonObject): void {
  for (const [text, path] of stringsIn(args)) {
    if (!isMasked(text)) continue;
    throw new InvalidArguments(
      `${path.join(".")} holds a masked value (****). Writing it would destroy the real secret. Leave the field out, or get the real value from the user.`,
    );
  }
}
