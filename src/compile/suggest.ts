import type { ConnectorConfig } from "../core/config/types.ts";
import { MONEY, singular } from "../core/writes/words.ts";
import { objectOf, toText } from "../lib/json.ts";
import { hasWord, wordsOf } from "../lib/words.ts";
import type { ApiOperation } from "./openapi/operations.ts";
import type { Replies } from "./openapi/replies.ts";
import type { Suggestion } from "./report.ts";
import type { Definitions } from "./schemas/definitions.ts";
import type { DraftTool } from "./tools/draft.ts";

/** What the path of a "who am I" operation looks like, most telling first. */
const WHO_AM_I = [/\/(?:me|whoami|self|myself|userinfo|current[-_]?user|auth\.test)$/i, /\/(?:user|account|profile)$/i];
const ACCOUNT_ID = /^(?:(?:data|result|user|account)\.)?(?:id|uuid|sub|(?:user|account)_?id)$/i;

/** The operation most likely to say whose key this is, for a person to confirm. */
export function suggestVerify(operations: ApiOperation[], replies: Replies): ConnectorConfig["verify"] {
  const candidates = operations
    .filter(({ method, key }) => method === "GET" && !/[{?#]/.test(key))
    .filter(({ parameters }) => parameters.every(({ required, name }) => !required || /token|auth/i.test(toText(name))))
    .sort((a, b) => a.key.length - b.key.length);
  const [best] = WHO_AM_I.flatMap((pattern) => candidates.filter(({ key }) => pattern.test(key.replace(/\/$/, ""))));
  if (!best) return undefined;
  const [tenant] = replies
    .fields(best)
    .filter((field) => ACCOUNT_ID.test(field))
    .sort((a, b) => a.length - b.length);
  return { route: best.route, ...(tenant && { tenant }) };
}

const IDEMPOTENCY_HEADER = /idempoten(?:cy|ce|t)[-_]?(?:key|token|id)$|^paypal-request-id$/i;
const REFUSALS = "abort aborted reject rejected declined denied refused error failed failure fail".split(" ");
const CARRIES_OUT = "create batch bulk confirm capture reversal execute send".split(" ");

/** The safeguards that the description calls for, and that the config has not set. */
export function suggestSafeguards(
  config: ConnectorConfig,
  tools: DraftTool[],
  { replies, definitions }: { replies: Replies; definitions: Definitions },
): Pick<Suggestion, "idempotencyHeader" | "failWhen" | "money" | "reads"> {
  const reads = tools.flatMap(({ route, detail }) => (route && detail.readsWhen === "always" ? route : []));
  const writes = tools.filter(({ effect, detail }) => effect !== "read" && detail.readsWhen !== "always");
  const tests = writes.flatMap((tool) => {
    const test = (tool.rules.failWhen ?? config.failWhen) === undefined && suggestFailWhen(tool, replies);
    return test ? [[tool.route, test]] : [];
  });
  const ownerSeesAll = config.confirm?.by === "owner" && config.confirm.when === "writes";
  const money = writes.filter(
    (tool) => !ownerSeesAll && tool.rules.confirm === undefined && movesMoney(tool, definitions),
  );
  const operations = tools.flatMap(({ operation }) => operation ?? []);
  return {
    idempotencyHeader: config.idempotencyHeader ? undefined : suggestIdempotencyHeader(operations),
    failWhen: tests.length > 0 ? Object.fromEntries(tests) : undefined,
    money: money.length > 0 ? money.flatMap(({ route }) => route ?? []) : undefined,
    reads: reads.length > 0 ? reads : undefined,
  };
}

/** The header that most of the description's writes take, for the upstream to tell a retry by. */
function suggestIdempotencyHeader(operations: ApiOperation[]): string | undefined {
  const names = operations
    .flatMap(({ parameters }) => parameters)
    .flatMap(({ name, in: place }) =>
      place === "header" && IDEMPOTENCY_HEADER.test(toText(name)) ? toText(name) : [],
    );
  const [commonest] = [...Map.groupBy(names, (name) => name.toLowerCase()).values()].sort(
    (a, b) => b.length - a.length,
  );
  return commonest?.[0];
}

/** A write whose reply is a verdict and not a record: it has no id, and a status that can be a refusal. */
function suggestFailWhen({ operation }: DraftTool, replies: Replies): string | undefined {
  if (!operation) return undefined;
  const fields = replies.choices(operation);
  if (fields.has("id")) return undefined;
  const tests = [...fields].flatMap(([name, values]) => {
    const refusals = values.filter(
      (value) => typeof value === "string" && /^[\w -]+$/.test(value) && hasWord(value, REFUSALS),
    );
    const isVerdict =
      /^(?:status|state|result|outcome|decision)(?:_?code)?$/i.test(name) && refusals.length < values.length;
    return isVerdict ? refusals.map((value) => `${name} == '${toText(value)}'`) : [];
  });
  return tests.join(" || ") || undefined;
}

/** A POST whose route ends in a word for moving money. A transfer may be of a repository, so it must take an amount. */
function movesMoney({ operation, detail }: DraftTool, definitions: Definitions): boolean {
  if (operation?.method !== "POST") return false;
  const segments = operation.key
    .replace(/\.json$/, "")
    .split(/[/:]/)
    .filter(Boolean);
  const words = segments.map((segment) => (segment.includes("{") ? [] : wordsOf(segment).map(singular)));
  // `/payouts/batch` and `/charges/{id}/capture` move money, and `/payouts/{id}/notes` does not.
  const isVerb = words.at(-1)?.some((word) => CARRIES_OUT.includes(word));
  const named = (isVerb ? words.flat() : (words.at(-1) ?? [])).filter(
    (word) => word !== "intent" && !CARRIES_OUT.includes(word),
  );
  const noun = named.at(-1) ?? "";
  if (noun !== "transfer") return MONEY.has(noun);
  const { properties } = definitions.flatten(objectOf(detail.input.properties).body);
  return [...properties.keys()].some((name) => hasWord(name, ["amount"]));
}
