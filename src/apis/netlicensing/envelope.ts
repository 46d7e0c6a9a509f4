import type { CallInfo, CodeTool, Json, JsonObject } from "../../index.ts";
import { handleOf, withoutCredentials } from "./credentials.ts";
import { type Entity, entityOfKind, TOKEN, VALIDATION } from "./entities.ts";
import { isGiven } from "./fields.ts";
import { filterForPage, pageAskedFor } from "./filter.ts";
import { flatten, infosOf, itemsOf, messageOf, numberOf, objectOf } from "./reply.ts";
import { toText } from "./text.ts";

type Present = NonNullable<CodeTool["present"]>;

export const CONSOLE_VARIABLE = "MCP_CONSOLE_BASE_URL";
const DEFAULT_CONSOLE = "https://ui.netlicensing.io/#";

/** Presents a reply as one entity, with its properties as the keys of a flat object. */
export function asEntity({ kind }: Entity): Present {
  return async (data, call) => {
    const [entity = { type: kind, summary: "NetLicensing's reply held no entity." }] = await shown(data, kind, call);
    return enveloped(entity, withoutCredentials(data, kind), call);
  };
}

/** Presents a reply as a list, even when it has one item or none. */
export function asList(kind: string): Present {
  return async (data, call) => {
    const items = await shown(data, kind, call);
    const list = { type: "list", kind, count: items.length, ...pagingOf(data, call), items };
    return enveloped(list, withoutCredentials(data, kind), call);
  };
}

/** Presents a token that has just been created, with its credential unmasked. */
export function asNewToken(data: Json, call: CallInfo): Json {
  const reply = withoutCredentials(data, TOKEN.kind, { showTokens: true });
  const token = flatten(objectOf(itemsOf(reply).find((item) => isOfKind(item, TOKEN.kind))));
  const once = { shown_once: true, _warning: "Store this credential now. Later reads show it masked." };
  const link = token.tokenType === "SHOP" ? consoleLink(TOKEN, token.number, call) : {};
  return enveloped({ ...token, type: TOKEN.kind, ...link, ...once }, reply, call);
}

/** Presents a write whose reply is usually empty, such as a delete, by describing it from its arguments. */
export function asOutcome(describe: (args: JsonObject) => JsonObject): Present {
  return (data, call) => enveloped(describe(call.arguments), withoutCredentials(data, ""), call);
}

function consoleLink({ page }: Entity, number: Json | undefined, { variables }: CallInfo): JsonObject {
  if (typeof number !== "string" || number === "") return {};
  const base = (variables[CONSOLE_VARIABLE] || DEFAULT_CONSOLE).replace(/\/+$/, "");
  return { console_url: `${base}/${page}/${encodeURIComponent(number.toWellFormed())}` };
}

export function demoTag({ anonymous }: CallInfo): JsonObject {
  return anonymous ? { demo_mode: true } : {};
}

async function shown(data: Json, kind: string, call: CallInfo): Promise<JsonObject[]> {
  const entity = entityOfKind(kind);
  const inClear = itemsOf(data).filter((item) => isOfKind(item, kind));
  const items = itemsOf(withoutCredentials(data, kind)).filter((item) => isOfKind(item, kind));
  return Promise.all(
    items.map(async (item, index) => {
      const flat = flatten(item);
      const reference = entity?.secretNumber
        ? await handleOf(objectOf(inClear[index]), call)
        : entity && consoleLink(entity, flat.number, call);
      return { ...flat, type: item.type ?? kind, ...reference };
    }),
  );
}

/**
 * Whether an item is of the kind that was asked for. A reply can mix kinds: a validation may include the licensee.
 * Reference lists never do, and their items' types differ from our names for them, so all of those pass.
 */
function isOfKind({ type }: JsonObject, kind: string): boolean {
  const mayBeMixed = kind === VALIDATION || entityOfKind(kind) !== undefined;
  return !mayBeMixed || (type ?? kind) === kind;
}

function pagingOf(reply: Json, call: CallInfo): JsonObject {
  const { totalitems, pagenumber, totalpages, itemsnumber, hasnext } = objectOf(objectOf(reply).items);
  if (![pagenumber, totalitems, hasnext].some(isGiven)) return {};
  const page = numberOf(pagenumber) ?? pageAskedFor(call.arguments);
  const pages = numberOf(totalpages);
  const more = toText(hasnext ?? page + 1 < (pages ?? 0)) === "true";
  return {
    total: numberOf(totalitems),
    page,
    total_pages: pages,
    page_size: numberOf(itemsnumber),
    has_more: more,
    ...(more && { next_page_hint: `Call again with filter "${filterForPage(call.arguments, page + 1)}".` }),
  };
}

function enveloped(result: JsonObject, reply: JsonObject, call: CallInfo): JsonObject {
  const others = Object.entries(reply).filter(([name]) => name !== "items" && !Object.hasOwn(result, name));
  return {
    ...result,
    warnings: infosOf(reply, "WARNING").map(messageOf),
    suggested_actions: [],
    ...Object.fromEntries(others),
    ...(call.arguments.include_raw === true && { raw: reply }),
    ...demoTag(call),
  };
}
