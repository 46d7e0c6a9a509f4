// The verb and object by which an operation would be named if it were the only one.

import { afterManner, isSureVerb, mayBeNoun, startsAction, startsRead } from "../../core/writes/verbs.ts";
import { EDITS, setOf } from "../../core/writes/words.ts";
import { wordsOf } from "../../lib/words.ts";
import type { ApiOperation } from "../openapi/operations.ts";
import { functionName, segmentsOf } from "./action.ts";
import { verbsAsNouns } from "./clues.ts";
import { type IdParts, idPartsOf } from "./id-parts.ts";
import { openingOf } from "./opening.ts";
import { asMany, asOne, isMany, resourcesOf, unsaid, withoutVersions } from "./route-words.ts";

const PADDING = setOf("a an the single specific specified given existing new your this");
const PREPOSITIONS = setOf("by for of in on to from with at as");
const NO_OBJECT = /^(?:all|one|many|it|current|existing|by|id|\d+)$/;
const PLAIN_READS = setOf("get list index show retrieve read return fetch find view");
/** Verbs that say no more than the method does, or say it in a framework's own way. */
const PLAIN_WRITES = setOf("post put patch delete store destroy");
const LONGEST_SUMMARY = 5;

interface Phrases {
  /** Best first. A later one is for when those before it are too long or reserved. */
  choices: string[][];
  group: string[];
}

export function phrasesOf(operation: ApiOperation): Phrases {
  const parts = idPartsOf(operation);
  const { group, action } = parts;
  const [first = ""] = action;
  const ownVerb = startsAction(first) && !isPlain(operation, first) ? first : undefined;
  const fromId = phraseOfCall(operation) ?? phraseOfId(operation, parts);
  const fromSummary = phraseOfSummary(operation);
  const fromRoute = phraseOfRoute(operation, ownVerb ?? splitVerb(fromSummary ?? [])[0].at(-1), group);
  // A bare id such as `pause` has the author's verb, which the summary must not replace.
  const isSummaryBetter = (fromSummary?.length ?? 0) <= LONGEST_SUMMARY && (!ownVerb || fromSummary?.includes(ownVerb));
  const choices = [fromId, fromId || isSummaryBetter ? fromSummary : undefined, fromRoute];
  return { choices: choices.filter((words) => words !== undefined).map(withoutEcho), group };
}

/** `refund_refunds` has one word for its verb and its object. */
function withoutEcho(words: string[]): string[] {
  const [verb = "", object = ""] = words;
  return words.length === 2 && object === `${verb}s` && !startsRead(verb) ? ["create", verb] : words;
}

/** The verb with any word such as `bulk` before it, and the rest. The first is empty when there is no verb. */
export function splitVerb(words: string[]): [verb: string[], rest: string[]] {
  const [verb = "", ...others] = afterManner(words);
  const rest = others[0] === "or" && startsAction(others[1] ?? "") ? others.slice(2) : others;
  return startsAction(verb) ? [words.slice(0, words.length - rest.length), rest] : [[], words];
}

function isPlain({ method }: ApiOperation, verb: string): boolean {
  return method === "GET" ? PLAIN_READS.has(verb) : PLAIN_WRITES.has(verb) || verb === "get";
}

/** A route such as Slack's `/chat.postMessage` is the name by which its documentation knows it. */
function phraseOfCall({ key, id, method }: ApiOperation): string[] | undefined {
  const segment = segmentsOf(key).at(-1) ?? "";
  const words = wordsOf(segment);
  const isCall = /^[a-z]+(?:\.[a-z]\w*)+$/i.test(segment) && !/\.(?:csv|txt|pdf|html?|ya?ml|png|zip)$/.test(segment);
  return isCall && unsaid(wordsOf(id), [...words, method.toLowerCase()]).length === 0 ? words : undefined;
}

/** Nothing, for an id that has no object and does not say what it belongs to. */
function phraseOfId(operation: ApiOperation, { action, group, isGroupLoose }: IdParts): string[] | undefined {
  const words = action.length === 1 ? action.map((word) => word.replace(/(?<=^[a-z]{3,})\d+$/, "")) : action;
  const [first = ""] = words;
  if (words.length === 1 && /^(?:login|logout|ping)$/.test(first)) return words;
  if (words.length === 0 || /^(?:index|show|store|destroy|handle|handler|invoke)$/.test(words.join())) return undefined;
  const owner = isGroupLoose ? [] : group;
  // The one word of `instances.stop` is a verb, whether or not we know it.
  const isLone = owner.length > 0 && words.length === 1 && operation.method !== "GET";
  const [verb, rest] = isLone ? [words, []] : splitVerb(words);
  if (verb.length === 0) return withVerb(operation, words, words.length === 1 ? group : owner);
  if (rest.every((word) => NO_OBJECT.test(word))) return owner.length > 0 ? withObject(verb, rest, owner) : undefined;
  const lacksObject = PREPOSITIONS.has(rest[0] ?? "");
  if (!lacksObject) return [...verb, ...(rest.length === 1 ? asOne(lacking(owner, rest)) : []), ...rest];
  const object = [group, ...resourcesOf(operation.key).map((resource) => resource.words)].find(
    (each) => lacking(each, rest).length > 0 && !startsAction(each[0] ?? ""),
  );
  return withObject(verb, rest, object ?? []);
}

/** All of `words`, unless `known` has one of them. */
function lacking(words: string[], known: string[]): string[] {
  return unsaid(words, known).length === words.length ? words : [];
}

/** `list_by_location` and `create_or_update`, with the object that they leave out. */
function withObject(verb: string[], rest: string[], object: string[]): string[] {
  if (rest.join() === "all") return [...verb, "all", ...object];
  const isPlural = /^(?:list|search|count|query|bulk|batch)$/.test(verb[0] ?? "") || rest.includes("many");
  return [...verb, ...(isPlural ? object : asOne(object)), ...rest.filter((word) => !/^(?:one|many)$/.test(word))];
}

/** An id that ends in its verb, as `ContainerKill` does, or has none that we know. */
function withVerb(operation: ApiOperation, words: string[], group: string[]): string[] | undefined {
  const { method, key } = operation;
  const object = words.slice(0, -1);
  const last = words.at(-1) ?? "";
  const endsInVerb =
    method === "GET"
      ? startsRead(last)
      : isSureVerb(last) || EDITS.has(last) || (startsAction(last) && segmentsOf(key).at(-1) === last);
  if (endsInVerb && object.length > 0 && !object.some(isSureVerb) && !functionName(operation)) {
    return [last, ...(/^(?:list|search|prune)$/.test(last) ? asMany(object) : object)];
  }
  if (group.length === 1 && isSureVerb(group[0] ?? "")) return [...group, ...words];
  const named = [...(words.length === 1 ? asOne(lacking(group, words)) : []), ...words];
  if (method === "GET" && !words.some(isSureVerb)) return ["get", ...named];
  const isNoun = resourcesOf(key).some((resource) => unsaid(words, resource.words).length === 0);
  return isNoun && (isMany(words) || method !== "POST") ? undefined : named;
}

function phraseOfSummary({ summary, method, key }: ApiOperation): string[] | undefined {
  // A summary such as "Update the name, icon and colour" would be cut to a part of what it says.
  if (/^[^.(]*(?:,| and | or )/.test(summary)) return undefined;
  const [opening = "", ...words] = withoutVersions(openingOf(summary)).filter((word) => !PADDING.has(word));
  const verb = opening === "return" && /^returns/i.test(summary) ? "get" : opening;
  const isRead = method === "GET" && PLAIN_READS.has(verb);
  const text = words.join(" ").replace(/ by (?:its )?id$| for (?:authenticated|current) \w+$/, "");
  const object = wordsOf(isRead ? text.replace(/^(?:(?:paginated )?list of )?(?:all )?/, "") : text);
  const hasObject = !object.every((word) => NO_OBJECT.test(word)) && !PREPOSITIONS.has(object[0] ?? "");
  if (!startsAction(verb) || !hasObject) return undefined;
  if (isRead) return [verb === "list" || (isCollection(key) && isMany(object)) ? "list" : "get", ...object];
  return [...wordsOf(/^(?:bulk|batch|force|permanently)\b/i.exec(summary)?.[0] ?? ""), verb, ...object];
}

function isCollection(key: string): boolean {
  const last = resourcesOf(key).at(-1);
  return last !== undefined && !last.parameter && isMany(last.words);
}

function phraseOfRoute(operation: ApiOperation, known: string | undefined, group: string[]): string[] {
  const { method, key } = operation;
  const resources = resourcesOf(key);
  const last = resources.at(-1) ?? { words: group.length > 0 ? group : ["root"] };
  const before = resources.at(-2);
  const parent = before && unsaid(before.words, last.words).length > 0 ? before.words : [];
  const [verb, rest] = splitVerb(last.words);
  const isSure = isSureVerb(verb.at(-1) ?? "") && !isMany(last.words);
  const isThing = mayBeNoun(verb.at(-1) ?? "") && rest.length > 0 && (isMany(rest) || !before?.parameter);
  const isAction = isSure || (method !== "GET" && !last.parameter && !isThing);
  if (verb.length > 0 && isAction && method !== "DELETE" && verbsAsNouns(last.words).length === 0) {
    return [...verb, ...(rest.length > 0 || before?.parameter ? asOne(parent) : parent), ...rest];
  }
  const chosen =
    known && (!isPlain(operation, known) || (known === "get" && method === "POST")) ? known : verbOfMethod(method, key);
  return [
    chosen,
    ...asOne(parent.filter((word) => word !== chosen)),
    ...(last.parameter || chosen === "create" ? asOne(last.words) : last.words),
  ];
}

function verbOfMethod(method: string, key: string): string {
  if (method === "GET") return isCollection(key) ? "list" : "get";
  if (method !== "POST") return method === "PUT" || method === "PATCH" ? "update" : wordsOf(method).join("_");
  // A POST to something that is neither a collection nor a member of one could do anything.
  return resourcesOf(key).at(-1)?.parameter ? "update" : isCollection(key) ? "create" : "post";
}
