import {
  type CodeTool,
  InvalidArguments,
  isMasked,
  type JsonObject,
  type RequestPlan,
  type ToolContext,
} from "../../index.ts";
import { type Entity, labelOf, readingOf } from "./entities.ts";
import { asEntity, asList } from "./envelope.ts";
import { type Fields, flag, formOf, inputOf, required, secretsOf, text } from "./fields.ts";
import { listQuery } from "./filter.ts";
import { objectOf } from "./reply.ts";
import { toText } from "./text.ts";
import { restoring } from "./undo.ts";

export const RAW: Fields = { include_raw: flag("Also return NetLicensing's own reply, redacted, as `raw`.") };
const FILTER: Fields = { filter: text('name=value pairs joined by ";", paging included: "page=1;items=50".') };

/** The argument that names one entity. */
export function numberField(entity: Entity): Fields {
  const field = entity.secretNumber
    ? text("The token's `handle` from netlicensing_list_tokens, or its full number.", { secret: true })
    : text(`The ${labelOf(entity)}'s number.`);
  return { [entity.argument]: required(field) };
}

/** The parts of a tool that follow from its entity and its arguments. */
export function about(entity: Entity, fields: Fields): Pick<CodeTool, "tags" | "input" | "secretArguments"> {
  return { tags: [`${entity.noun}s`], input: inputOf(fields), secretArguments: secretsOf(fields) };
}

/** The request path of one entity, such as `/product/{product_number}`, with its parameter. */
export function member(entity: Entity, args: JsonObject, action = ""): Pick<RequestPlan, "path" | "params"> {
  const { path, argument } = entity;
  if (entity.secretNumber && isMasked(toText(args[argument]))) {
    throw new InvalidArguments(`${argument} is masked. Pass the token's handle from netlicensing_list_tokens.`);
  }
  // Encoding is not enough: a server that decodes before it routes would reach another entity.
  if (/[/\\\p{Cc}]/u.test(toText(args[argument]))) {
    throw new InvalidArguments(`${argument} cannot contain a slash, a backslash or a control character.`);
  }
  return { path: `${path}/{${argument}}${action}`, params: { [argument]: args[argument] } };
}

export function postForm(place: Pick<RequestPlan, "path" | "params">, body: JsonObject): RequestPlan {
  return { method: "POST", ...place, body, encoding: "form" };
}

export async function read(entity: Entity, number: unknown, context: ToolContext): Promise<JsonObject> {
  const reading = readingOf(entity, number);
  return objectOf(await context.call(reading.tool, reading.arguments));
}

export function listTool(entity: Entity, description: string, scope: Fields = {}): CodeTool {
  return {
    name: `list_${entity.noun}s`,
    description,
    effect: "read",
    ...about(entity, { ...scope, ...FILTER, ...RAW }),
    request: (args) => ({ method: "GET", path: entity.path, query: listQuery(scope, args) }),
    present: asList(entity.kind),
  };
}

export function getTool(entity: Entity, description: string): CodeTool {
  return {
    name: `get_${entity.noun}`,
    description,
    effect: "read",
    ...about(entity, { ...numberField(entity), ...RAW }),
    request: (args) => ({ method: "GET", ...member(entity, args) }),
    present: asEntity(entity),
  };
}

/** The entity whose currency a price is in, when the caller gives none. */
type CurrencySource = (args: JsonObject) => [Entity, unknown];

export function createTool(entity: Entity, description: string, fields: Fields, source?: CurrencySource): CodeTool {
  return {
    name: `create_${entity.noun}`,
    description,
    effect: "write",
    ...about(entity, { ...fields, ...RAW }),
    request: async (args, context) =>
      postForm({ path: entity.path }, await withCurrency(formOf(fields, args), source?.(args), context)),
    present: asEntity(entity),
  };
}

export function updateTool(entity: Entity, description: string, fields: Fields): CodeTool {
  return {
    name: `update_${entity.noun}`,
    description: `${description} Whatever is left out or empty stays as it is.`,
    effect: "write",
    ...about(entity, { ...numberField(entity), ...fields, ...RAW }),
    request: async (args, context) =>
      postForm(
        member(entity, args),
        await withCurrency(formOf(fields, args), [entity, args[entity.argument]], context),
      ),
    present: asEntity(entity),
    undo: restoring(entity, fields),
  };
}

/** NetLicensing takes a price only together with its currency. */
async function withCurrency(
  form: JsonObject,
  source: [Entity, unknown] | undefined,
  context: ToolContext,
): Promise<JsonObject> {
  if (form.price === undefined || form.currency !== undefined || !source) return form;
  const [entity, number] = source;
  const { currency } = await read(entity, number, context);
  if (currency) return { ...form, currency };
  throw new InvalidArguments(`Give a currency with the price, since ${labelOf(entity)} ${number} has none.`);
}
