import type { Tool } from "../core/connector.ts";
import { InvalidArguments } from "../core/refusal.ts";
import { givenFields, withFields, withoutFields } from "../lib/fields.ts";
import { isExactNumber, isObject, type Json, type JsonObject, stringsOf } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { withPlainNumbers } from "../lib/numbers.ts";
import { foldName, splitPath, valueAt, withValueAt } from "../lib/paths.ts";
import { clip } from "../lib/text.ts";
import { isInFieldMask } from "./field-mask.ts";
import { openHandles } from "./handles.ts";
import { type Call, type CallRequest, type Controls, isModelsChoice } from "./types.ts";

/** Takes our own arguments out from among the tool's. */
export function splitControls({
  tool,
  arguments: all,
}: Pick<CallRequest, "tool" | "arguments">): [JsonObject, Controls] {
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

/**
 * The arguments as the connector will get them: repaired and valid, with one name for each field and one form for each
 * number, and with the operator's fields in force.
 */
export async function canonicalArguments(
  { scope, tool, via }: Pick<CallRequest, "scope" | "tool" | "via">,
  given: JsonObject,
): Promise<Pick<Call, "args" | "asGiven" | "doubled" | "dropped">> {
  // Each step of a JSON Patch needs its value, null or not.
  const dropped: string[] | undefined = tool.detail.http?.body?.mediaType.includes("json-patch") ? undefined : [];
  // Only a model works from the published schema. Code and an undo mean the nulls and the text that they send.
  const accepted = (args: JsonObject): JsonObject =>
    isModelsChoice({ via })
      ? tool.schema.withJsonTextRead(tool.schema.accept(args, dropped))
      : tool.schema.accept(args);
  // Validation may turn JSON text into an object, in which one of the operator's fields could have been hiding.
  const validated = (args: JsonObject): JsonObject => withoutOurFields(tool, accepted(args));
  const completed = async (args: JsonObject): Promise<JsonObject> =>
    withForced(tool, tool.rules.secretArguments ? await openHandles(scope, tool, args) : args);

  const meant = withoutBlanks(tool, withoutApiToken(tool, withoutAliases(tool, given), scope.caller.key));
  const valid = validated(withDefaults(tool, withoutOurFields(tool, meant)));
  if (via !== "undo") refuseMaskOverHidden(tool, valid);
  if (tool.connector.config.strictBody) refuseUndeclared(tool, valid);
  const { value: respelt, doubled } = tool.schema.respelt(withLifted(tool, valid));
  // A field that has been given its declared name now has a schema to pass.
  const canonical = withPlainNumbers(respelt === valid ? valid : validated(respelt));
  const asGiven = canonical === valid ? undefined : await completed(valid);
  return { args: await completed(canonical), asGiven, doubled, dropped };
}

function withoutAliases({ detail: { aliases } }: Tool, args: JsonObject): JsonObject {
  if (!aliases) return args;
  const entries = Object.entries(args).map(([name, value]) => {
    const own = valueAt(aliases, [name]) as string | undefined;
    if (own !== undefined && Object.hasOwn(args, own))
      throw new InvalidArguments(`${name} and ${own} are one argument. Give it once.`);
    return [own ?? name, value];
  });
  return Object.fromEntries(entries);
}

/** Some clients' set-ups still pass the key as an argument. It can agree with the request's, but never replace it. */
function withoutApiToken({ rules }: Tool, args: JsonObject, key: string | undefined): JsonObject {
  if (!Object.hasOwn(args, "api_token")) return args;
  const { api_token, ...rest } = args;
  const isToolsOwn = rules.arguments?.api_token !== undefined;
  if (api_token === null || (api_token === key && !isToolsOwn)) return rest;
  if (api_token === key) throw new InvalidArguments("api_token holds this connection's key, which is never passed on.");
  if (isToolsOwn) return args;
  throw new InvalidArguments("api_token: credentials come from the connection, never from arguments. Leave it out.");
}

function withoutOurFields({ rules, detail }: Tool, args: JsonObject): JsonObject {
  const paths = [...Object.keys(rules.force ?? {}), ...(rules.hide ?? []), ...(detail.credentialFields ?? [])];
  return paths.reduce(withoutFields, args);
}

/** Some clients fill every optional parameter. A write keeps its `""`, since that is how some APIs clear a field. */
function withoutBlanks({ effect, detail: { http, input } }: Tool, args: JsonObject): JsonObject {
  if (effect !== "read" || !http || !Object.values(args).includes("")) return args;
  const meansAbsent = (name: string): boolean => {
    const parameter = http.parameters.find(({ argument }) => argument === (http.moves?.[name]?.join(".") ?? name));
    return parameter !== undefined && !parameter.takesEmpty && !stringsOf(input.required).includes(name);
  };
  return Object.fromEntries(Object.entries(args).filter(([name, value]) => value !== "" || !meansAbsent(name)));
}

function withDefaults({ rules, detail }: Tool, args: JsonObject): JsonObject {
  const defaults = Object.entries({ ...detail.defaults, ...rules.defaults });
  const missing = defaults.filter(([name]) => (valueAt(args, [name]) ?? null) === null);
  return missing.length === 0 ? args : { ...args, ...Object.fromEntries(missing) };
}

function withForced({ rules: { force = {} } }: Tool, args: JsonObject): JsonObject {
  return Object.entries(force).reduce((forced, [path, value]) => withValueAt(forced, splitPath(path), value), args);
}

/** A nested field that the config publishes under a top-level name goes by that name, which is the one that rules know. */
function withLifted({ detail }: Tool, args: JsonObject): JsonObject {
  return Object.entries(detail.http?.moves ?? {}).reduce((lifted, [name, keys]) => {
    const [field, ...others] = keys.length > 1 ? givenFields(lifted, keys) : [];
    if (!field) return lifted;
    if (others.length > 0 || field.keys.map(foldName).join() !== keys.map(foldName).join())
      throw new InvalidArguments(`${keys.join(".")} is published as ${name}. Give it once, under that name.`);
    return { ...withFields(lifted, [{ keys: field.keys, value: undefined }]), [name]: lifted[name] ?? field.value };
  }, args);
}

/** A field that is dropped from the body would be cleared by a mask that names it. */
function refuseMaskOverHidden(tool: Tool, args: JsonObject): void {
  const { rules, detail } = tool;
  if (detail.http?.body?.mask === undefined) return;
  if (
    ![
      ...(rules.hide ?? []).map(splitPath),
      ...(detail.heldFields ?? []).flatMap(({ keys, kinds }) => (kinds ? [] : [keys])),
    ].some((keys) => isInFieldMask(tool, args, keys))
  )
    return;
  throw new InvalidArguments(
    `${detail.http.body.mask} covers a field that this tool cannot set. Name only those that you give.`,
  );
}

function refuseUndeclared({ schema }: Tool, { body }: JsonObject): void {
  const declared = schema.propertiesAt(["body"]);
  const unknown = declared && isObject(body) ? Object.keys(body).find((name) => !declared.includes(name)) : undefined;
  if (unknown === undefined) return;
  throw new InvalidArguments(`body.${clip(unknown, 100)} is not a known field.${didYouMean(unknown, declared ?? [])}`);
}
