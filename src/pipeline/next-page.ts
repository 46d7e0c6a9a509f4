// `_next` holds a page's link and the first call's arguments, sealed. So nothing is stored, the model cannot choose
// the link, and the guards judge every page as they judged the first.

import type { Tool } from "../core/connector.ts";
import { type Done, withNotes } from "../core/outcome.ts";
import { InvalidArguments } from "../core/refusal.ts";
import { type Json, type JsonObject, objectOf, parseJson, sameJson } from "../lib/json.ts";
import { clip } from "../lib/text.ts";
import { sealShort, unsealShort } from "../state/seal.ts";
import type { Call, CallRequest } from "./types.ts";

/** A description that has an argument of this name keeps it. */
export function takesNext({ effect, detail, rules }: Tool): boolean {
  const isTaken = Object.hasOwn(objectOf(detail.input.properties), "_next");
  return effect === "read" && detail.http !== undefined && !rules.paginate && !isTaken;
}

function binding({ scope, tool }: CallRequest): string {
  return `next:${scope.caller.tenant}:${tool.connector.id}:${tool.route}`;
}

/** Says how to get the next page: to a model in a note, and to a script as a value. */
export async function withNext(call: Call, done: Done, page: string): Promise<Done> {
  const next = await sealShort(call.scope.env, binding(call), JSON.stringify([page, call.given]));
  if (call.via === "script") return { ...done, next };
  return withNotes(done, `There is more. For the next page, call ${call.tool.name} with {"_next":"${next}"}`);
}

/** The arguments to judge, and the page to ask for in place of the first. */
export async function openNext(request: CallRequest, all: JsonObject): Promise<{ given: JsonObject; page?: string }> {
  if (!Object.hasOwn(all, "_next") || !takesNext(request.tool)) return { given: all };
  const { _next: value, ...beside } = all;
  if (isBlank(value)) return { given: beside };
  const opened = typeof value === "string" ? await unsealShort(request.scope.env, binding(request), value) : undefined;
  if (opened === undefined)
    throw new InvalidArguments("_next must be copied whole from the note of an earlier result of this same tool.");
  const [page, given] = parseJson(opened) as [string, JsonObject];
  const changed = Object.keys(beside).find((name) => !isBlank(beside[name]) && !sameJson(beside[name], given[name]));
  if (changed === undefined) return { given, page };
  throw new InvalidArguments(`${clip(changed, 100)} cannot change between pages. Leave it out, or leave out _next.`);
}

function isBlank(value: Json | undefined): boolean {
  return (value ?? "") === "";
}
