// The rules that judge one argument of a call.

import type { Confirmer } from "../core/outcome.ts";
import { UNDO_TOOL } from "../core/own-names.ts";
import { type Amount, amountOf, formatAmount, readAmount } from "../lib/decimal.ts";
import { type Field, findFields, givenFields } from "../lib/fields.ts";
import { isObject, type Json, parsedText } from "../lib/json.ts";
import { scalarsIn } from "../lib/strings.ts";
import { clip } from "../lib/text.ts";
import { argumentPathOf, argumentPathsOf, matchesValue, toolPatternOf } from "./match.ts";
import type { Forms, Modifiers, Ruling, Subject } from "./types.ts";

type Limited = Forms["argument"] & Modifiers;
type Listed = Forms["values"] & Modifiers;
type Judge<Form> = (rule: Form, call: Subject) => Ruling[];

/** What a call gives for a rule's argument. */
interface Given {
  path: string[];
  /** With `undefined` for a value that is absent, unless that is known to be harmless. */
  own: Field[];
  twins: Field[];
}

const LONGEST_LIST = 500;

/** The path that a rule names in a tool. A pattern names it only in the tools that have it. */
export function pathIn({ target }: { target: string }, { tool, isOurs, args, layout }: Subject): string[] | undefined {
  const paths = argumentPathsOf(target, tool);
  if (toolPatternOf(target) === undefined) return paths[0];
  if (isOurs) return undefined;
  // What the tool declares comes first, so that an extra argument cannot draw the rule away from it.
  return paths.find((path) => layout?.declares(path)) ?? paths.find((path) => givenFields(args, path).length > 0);
}

/** The other places in which a call gives a rule's argument. */
export function twinsIn({ target }: { target: string }, { tool, args, layout }: Subject, path: string[]): Field[] {
  const twins = layout?.twinsOf(path) ?? [];
  const others = argumentPathsOf(target, tool).filter(({ length }) => length !== path.length);
  return twins.length > 0 ? twins : others.flatMap((other) => givenFields(args, other));
}

function givenFor(rule: Limited | Listed, call: Subject): Given | undefined {
  const { args, layout } = call;
  const path = args && pathIn(rule, call);
  if (!path) return undefined;
  const counts = ({ keys, value }: Field): boolean =>
    value !== undefined || !(rule.ifSet || layout?.whenAbsent(keys) === "unchanged");
  return { path, own: findFields(args, path).filter(counts), twins: twinsIn(rule, call, path) };
}

function amountIn({ value }: Field): Amount | undefined {
  const amount = readAmount(value);
  return amount !== undefined && amount >= 0n ? amount : undefined;
}

/** Judges the amounts at a rule's argument. One that is missing is refused, as on some APIs no amount means all of it. */
function onAmounts(judge: (own: Amount[], twins: Amount[], rule: Limited, target: string) => Ruling[]): Judge<Limited> {
  return (rule, call) => {
    const given = givenFor(rule, call);
    if (!given) return [];
    const { path, own, twins } = given;
    const unread = [...own, ...twins].find((field) => amountIn(field) === undefined);
    if (unread) {
      const problem = unread.value === undefined ? "must be given" : "must be a number that is not negative";
      return [{ refuse: `${path.join(".")} ${problem}, because it has a limit of ${rule.limit}` }];
    }
    const amounts = (fields: Field[]): Amount[] => fields.map((field) => amountIn(field) ?? 0n);
    // Totals are stored under this spelling of the target. The tools of one pattern share a total.
    const target = [toolPatternOf(rule.target) ?? call.tool, ...(argumentPathOf(rule.target, call.tool) ?? path)]
      .join(".")
      .toLowerCase();
    return judge(amounts(own), amounts(twins), rule, target);
  };
}

export const atMost = onAmounts((own, twins, { limit }) =>
  [...own, ...twins]
    .filter((amount) => amount > amountOf(limit))
    .map((amount) => ({ refuse: `${formatAmount(amount)} is over the limit of ${limit}` })),
);

export const atLeast = onAmounts((own, twins, { limit }) =>
  [...own, ...twins]
    .filter((amount) => amount < amountOf(limit))
    .map((amount) => ({ refuse: `${formatAmount(amount)} is under the minimum of ${limit}` })),
);

export function totalFor(period: "day" | "month"): Judge<Limited> {
  return onAmounts((own, twins, { limit }, target) => {
    if (own.length + twins.length === 0) return [];
    // The upstream reads the one or the other.
    const sums = [own, twins].map((amounts) => amounts.reduce((sum, each) => sum + each, 0n));
    const [amount = 0n] = sums.sort((a, b) => Number(b - a));
    return [{ total: { target, amount, cap: amountOf(limit), period } }];
  });
}

/** Through a list, the sum is judged, or many small items would add up to what should have been asked about. */
export function askAbove(by: Confirmer): Judge<Limited> {
  return (rule, call) => {
    const given = givenFor(rule, call);
    if (!given) return !call.args && pathIn(rule, call) ? [{ mayConfirm: by }] : [];
    const name = given.path.join(".");
    for (const fields of [given.own, given.twins]) {
      const amounts = fields.map(amountIn);
      if (amounts.includes(undefined))
        return [{ confirm: by, because: `${name} is not given as a number of at most ${rule.limit}` }];
      const sum = amounts.reduce<Amount>((total, each) => total + (each ?? 0n), 0n);
      if (sum > amountOf(rule.limit))
        return [{ confirm: by, because: `${name} is ${formatAmount(sum)}, which is above ${rule.limit}` }];
    }
    return [];
  };
}

export const capItems: Judge<Limited> = (rule, call) => {
  const { path = [], own = [], twins = [] } = givenFor(rule, call) ?? {};
  const count = Math.max(...[own, twins].map((fields) => fields.reduce((sum, { value }) => sum + countOf(value), 0)));
  return count > rule.limit
    ? [{ refuse: `${path.join(".")} has ${count} items, over the limit of ${rule.limit}` }]
    : [];
};

function countOf(given: Json | undefined): number {
  const value = parsedText(given) ?? given;
  if (typeof value === "string") return value.split(",").length;
  if (Array.isArray(value))
    return value.reduce<number>((sum, item) => sum + (Array.isArray(item) ? countOf(item) : 1), 0);
  return isObject(value) ? Object.keys(value).length : Number((value ?? null) !== null);
}

export const capChange: Judge<Limited> = (rule, call) => {
  const { own = [], twins = [] } = (call.changesUpstream && givenFor(rule, call)) || {};
  const changed = own.filter(({ keys, value }) => value !== undefined || call.layout?.whenAbsent(keys) === "cleared");
  const roomAround = (value: Amount): Amount => (size(value) * amountOf(rule.limit)) / amountOf(100);
  return [...changed, ...twins].map((field): Ruling => {
    const [name, amount] = [field.keys.join("."), readAmount(field.value)];
    if (amount === undefined)
      return { refuse: `${name} must be given as a number, because it may change by at most ${rule.limit}%` };
    const judge = (current: Amount | undefined): string | undefined => {
      if (current === undefined)
        return `${name} may change by at most ${rule.limit}%, and its current value cannot be read`;
      const room = roomAround(current);
      if (size(amount - current) <= room) return undefined;
      // A fall of 20% takes a rise of 25% to undo.
      if (call.onBehalfOf === UNDO_TOOL && size(amount - current) <= roomAround(amount)) return undefined;
      const [proposed, now, least, most] = [amount, current, current - room, current + room].map(formatAmount);
      return `${proposed} is more than ${rule.limit}% from the current ${now}, and ${name} must be from ${least} to ${most}`;
    };
    return { compare: { path: field.keys }, judge };
  });
};

function size(amount: Amount): Amount {
  return amount < 0n ? -amount : amount;
}

export const onlyValues: Judge<Listed> = (rule, call) => {
  const { path = [], own = [], twins = [] } = givenFor(rule, call) ?? {};
  // An empty filter is as wide as none, while in a PATCH an empty list clears a field.
  const isAllowedEmpty = ({ keys }: Field): boolean => rule.ifSet || call.layout?.whenAbsent(keys) === "unchanged";
  const values = [...own, ...twins].flatMap((field) => {
    const items = itemsOf(field.value);
    return items.length > 0 || isAllowedEmpty(field) ? items : [undefined];
  });
  const odd = values.findIndex((value) => value === undefined || !rule.values.some((each) => isAllowed(each, value)));
  if (odd < 0) return [];
  const given = values[odd];
  const problem = given === undefined ? "be given, as" : "be";
  const advice =
    typeof given === "string" && /[,;]/.test(given) ? "Give one value: a * does not cover a comma." : undefined;
  return [{ refuse: `${path.join(".")} must ${problem} one of ${clip(rule.values.join(", "), LONGEST_LIST)}`, advice }];
};

function itemsOf(value: Json | undefined): (Json | undefined)[] {
  return Array.isArray(value) ? value.flatMap(itemsOf) : [value];
}

/** A `*` never stands for a second value after a comma, or for a step out of a folder. */
function isAllowed(pattern: string, value: Json): boolean {
  if (isObject(value)) return false;
  const text = typeof value === "string" ? value : JSON.stringify(value);
  if (text === pattern || pattern === "*" || (typeof value !== "string" && isSameNumber(pattern, text))) return true;
  return (
    value !== null &&
    matchesValue(pattern, text) &&
    !/[,;\r\n\0]|(?:^|[/\\]|%2f|%5c)(?:\.|%2e){2}(?:[/\\%]|$)/i.test(text)
  );
}

export const neverValues: Judge<Listed> = (rule, call) => {
  const { path = [], own = [], twins = [] } = givenFor(rule, call) ?? {};
  // An upstream may ignore case and spaces, split a list or a mail address such as `Bob <bob@x>`, or read JSON in text.
  const texts = [...own, ...twins].flatMap(({ value }) =>
    value === null
      ? "null"
      : scalarsIn(parsedText(value) ?? value).flatMap(([text]) => [text, ...text.split(/[,;<>\r\n]/)]),
  );
  const plain = (text: string): string => text.normalize("NFKC").trim().toLowerCase();
  // `/projects/prod` and `projects/prod/` name what `projects/prod` does.
  const bare = (text: string): string => plain(text).replace(/^\/(?=.)|(?<=.)\/$/g, "");
  const hit = rule.values.find((each) =>
    texts.some(
      (text) => [plain, bare].some((form) => matchesValue(form(each), form(text))) || isSameNumber(each, text),
    ),
  );
  if (hit === undefined) return [];
  const advice = `Any value but ${clip(rule.values.join(", "), LONGEST_LIST)} would pass.`;
  return [{ refuse: `${path.join(".")} may not be ${hit}`, advice }];
};

function isSameNumber(one: string, other: string): boolean {
  const amount = readAmount(one);
  return amount !== undefined && amount === readAmount(other);
}
