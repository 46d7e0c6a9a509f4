// Rules that name a real argument, and could never be met by it or never apply to it.

import { readAmount } from "../lib/decimal.ts";
import type { JsonObject } from "../lib/json.ts";
import { didYouMean } from "../lib/nearest.ts";
import { choicesOf, typesOf } from "../lib/schema/assertions.ts";
import { clip } from "../lib/text.ts";
import { declarationsOf, type KnownTools } from "./check.ts";
import { matchesValue } from "./match.ts";
import { MOST_PROBLEMS, type Rule, type Strategy, type StrategyProblem } from "./types.ts";
import { quoted } from "./values.ts";

type Misfit = (facets: JsonObject[]) => string | undefined;

/** This is for a save or a build. A stored rule that has stopped fitting refuses its own calls, and no others. */
export function misfits({ rules }: Strategy, known: KnownTools): StrategyProblem[] {
  const problems = rules.flatMap((rule) => {
    if (!("target" in rule)) return [];
    const tests = "values" in rule ? rule.values.map((value) => ofValue(rule, value)) : [ofLimit(rule)];
    const messages = new Set(tests.flatMap((test) => inEvery(declarationsOf(rule.target, known), test) ?? []));
    const ceiling = rules.find((other) => isAbove(rule, other));
    if (ceiling) messages.add(`This minimum is above the max on line ${ceiling.line}, so no value could pass.`);
    return [...messages].map((message) => ({ line: rule.line, message }));
  });
  return problems.slice(0, MOST_PROBLEMS);
}

function isAbove(min: Rule, max: Rule): boolean {
  if (min.key !== "min" || max.key !== "max" || min.watch || max.watch) return false;
  const isSame = "target" in min && "target" in max && min.target.toLowerCase() === max.target.toLowerCase();
  return isSame && "limit" in min && "limit" in max && min.limit > max.limit;
}

/** A rule on a pattern is fine if it fits one of the tools. */
function inEvery(declarations: Iterable<JsonObject[]>, test: Misfit): string | undefined {
  let first: string | undefined;
  for (const facets of declarations) {
    const message = test(facets);
    if (message === undefined) return undefined;
    first ??= message;
  }
  return first;
}

function ofLimit({ key, target }: Rule & { target: string }): Misfit {
  return (facets) => {
    const types = facets.flatMap(typesOf).filter((type) => type !== "null");
    const [own] = types;
    if (key === "max_items")
      return own === undefined || types.some((type) => ["array", "object", "string"].includes(type))
        ? undefined
        : `${target} is not a list. To cap its value, write max(${target}).`;
    if (own === "array") {
      const each = types.includes("object")
        ? `name a field of its items, as in ${target}.amount`
        : `write ${key}(${target}[])`;
      return `${target} is a list, and ${key} needs a number. To judge each item, ${each}. To cap its length, write max_items(${target}).`;
    }
    const words = closedChoices(facets);
    if (words.length > 0 && words.every((word) => readAmount(word) === undefined))
      return `${target} is one of ${clip(words.join(", "), 300)}, and ${key} needs a number. To choose among them, write allowed(${target}).`;
    if (own === undefined || types.some((type) => ["number", "integer", "string"].includes(type))) return undefined;
    return `${target} is ${own === "object" ? "an object" : "true or false"}, and ${key} needs a number.${own === "object" ? " Name one of its fields." : ""}`;
  };
}

function ofValue({ key, target }: Rule & { target: string }, value: string): Misfit {
  return (facets) => {
    const types = new Set(facets.flatMap(typesOf).filter((type) => type !== "null" && type !== "array"));
    if (value === "null" || value === "*") return undefined;
    if (types.size === 1 && types.has("object") && key === "allowed")
      return `${target} is an object. Name one of its fields.`;
    const isNumber = types.size > 0 && [...types].every((type) => type === "integer" || type === "number");
    if (isNumber && !value.includes("*") && readAmount(value) === undefined)
      return `${target} is a number, and ${quoted(value)} is not.`;
    const choices = types.size === 1 && types.has("boolean") ? ["true", "false"] : closedChoices(facets);
    const spelt = (text: string): string => (key === "blocked" ? text.toLowerCase() : text);
    if (choices.length === 0 || choices.some((choice) => matchesValue(spelt(value), spelt(choice)))) return undefined;
    return `${target} is never ${quoted(value)}.${didYouMean(value, choices) || ` It is one of ${clip(choices.join(", "), 300)}.`}`;
  };
}

/** An enum binds only if no other branch takes any string or number. */
function closedChoices(facets: JsonObject[]): string[] {
  const isOpen = facets.some(
    (facet) =>
      choicesOf(facet).length === 0 && typesOf(facet).some((type) => ["string", "number", "integer"].includes(type)),
  );
  const listed = isOpen ? [] : facets.flatMap(choicesOf);
  return [...new Set(listed.map((choice) => (typeof choice === "string" ? choice : JSON.stringify(choice))))];
}
