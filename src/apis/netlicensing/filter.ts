import { InvalidArguments, type JsonObject } from "../../index.ts";
import { type Fields, formOf, isGiven } from "./fields.ts";
import { toText } from "./text.ts";

/**
 * The query for a list. `scope`, such as a product's number, must go inside `filter`: NetLicensing ignores it as a
 * parameter of its own, and returns the whole account.
 */
export function listQuery(scope: Fields, args: JsonObject): JsonObject {
  const scoped = Object.entries(formOf(scope, args));
  const pairs = pairsOf(args);
  for (const [name, value] of scoped) {
    if (/[;=]|^\s*$/.test(toText(value))) {
      throw new InvalidArguments(`${Object.keys(scope).join()} cannot be blank or contain ";" or "=".`);
    }
    if (pairs.some((pair) => nameOf(pair) === name.toLowerCase())) {
      throw new InvalidArguments(`filter cannot set ${name}, which comes from ${Object.keys(scope).join()}.`);
    }
  }
  const malformed = pairs.find((pair) => pair.indexOf("=") < 1);
  if (malformed)
    throw new InvalidArguments(`filter takes name=value pairs joined by ";", and "${malformed}" is not one.`);
  const filter = [...scoped.map((entry) => entry.map(toText).join("=")), ...pairs].join(";");
  return filter === "" ? {} : { filter };
}

/** The caller's own filter, moved to another page. */
export function filterForPage(args: JsonObject, page: number): string {
  return [...pairsOf(args).filter((pair) => nameOf(pair) !== "page"), `page=${page}`].join(";");
}

export function pageAskedFor(args: JsonObject): number {
  const pair = pairsOf(args).find((each) => nameOf(each) === "page");
  return Number(pair?.split("=")[1]) || 0;
}

function pairsOf({ filter }: JsonObject): string[] {
  const pairs = isGiven(filter) ? toText(filter).split(";") : [];
  return pairs.map((pair) => pair.trim()).filter((pair) => pair !== "");
}

function nameOf(pair: string): string {
  return pair.replace(/\s*=.*/s, "").toLowerCase();
}
