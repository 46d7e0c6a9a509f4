import { asNamedBy } from "../strategy/match.ts";
// The end of `check`: what the operator's rules and config leave open.

import { someOf } from "../compile/user-error.ts";
import type { Tool } from "../core/connector.ts";
import { ADDS, DESCRIBES, EDITS, MONEY, singular } from "../core/writes/words.ts";
import { givenFields } from "../lib/fields.ts";
import { type JsonObject, objectOf } from "../lib/json.ts";
import { foldName, nested } from "../lib/paths.ts";
import { type Leaf, leavesOf } from "../lib/schema/walk.ts";
import { wordsOf } from "../lib/words.ts";
import { mayNeedConfirmation } from "../pipeline/needs-confirmation.ts";
import { changesUpstream, subjectOf } from "../pipeline/policy/subject.ts";
import { isVisible } from "../pipeline/selectors.ts";
import { hasUndo } from "../pipeline/undo/capture.ts";
import { pathIn, twinsIn } from "../strategy/arguments.ts";
import { CAPS } from "../strategy/budget.ts";
import { type Cited, enforcedOn, nameOf } from "../strategy/judge.ts";
import type { InForce, Rule } from "../strategy/types.ts";

const MOST_LISTED = 10;
const AMOUNT = /(?:^|_)(?:amount|price|budget|balance|fee|cost|discount|credit|credit_limit|total|cent|micro)$/;
/** The rules that keep an agent from setting an amount as high as it likes. */
const BOUNDS = [...CAPS, "max_change_pct", "approve_above", "allowed"];

type Targeted = Rule & { target: string };

/** One argument of a write. */
interface Place extends Leaf {
  tool: Tool;
  /** The enforced rules that judge it. */
  rules: Targeted[];
  /** Arguments that hold a large amount there, and nothing else. */
  probe: JsonObject;
}

export function safetyReport(tools: Tool[], strategies: InForce[]): string[] {
  const writes = tools.filter(
    (tool) => changesUpstream(tool) && isVisible({ caller: {}, selectors: {} }, tool, strategies),
  );
  // Only the first few of each list are shown, so what moves money goes first.
  writes.sort((a, b) => Number(isAboutMoney(b)) - Number(isAboutMoney(a)));
  const rules = strategies
    .flatMap((each) => each.rules)
    .filter((rule): rule is Targeted => "target" in rule && !rule.watch);
  const places = writes.flatMap((tool) => placesIn(tool, rules));
  // A run sends nothing itself, and the tools of its steps are judged on their own.
  const sent = places.filter(({ tool, rules }) => !tool.code?.run || rules.length > 0);
  const uncapped = sent.filter((place) => isAmount(place) && !isCapped(place, strategies));
  uncapped.sort((a, b) => a.path.length - b.path.length);
  const final = writes.filter((tool) => !hasUndo(tool) && !mayAsk(tool, strategies)).map(({ name }) => name);
  const lines = [
    uncapped.length > 0 && `Amounts that no rule caps: ${someOf(uncapped.map(targetOf), MOST_LISTED)}.`,
    final.length > 0 && `Writes that cannot be undone and need no confirmation: ${someOf(final, MOST_LISTED)}.`,
    ...rules.flatMap((rule) => [wayRound(rule, sent, strategies), unreadable(rule, places)]),
  ].filter((line) => line !== false);
  return lines.length > 0
    ? ["Safety:", ...lines.map((line) => `- ${line}`)]
    : ["Safety: no amount is uncapped, and no write is both final and unconfirmed."];
}

function placesIn(tool: Tool, rules: Targeted[]): Place[] {
  return leavesOf(tool.detail.input, tool.definition).map((leaf) => {
    const probe = objectOf(nested(leaf.path, 1e9));
    const judges = (rule: Targeted): boolean => {
      const subject = asNamedBy(rule, subjectOf(tool, probe));
      const path = pathIn(rule, subject)?.filter((key) => !/^(?:\d+|\*)$/.test(key));
      return path !== undefined && givenFields(probe, path).length + twinsIn(rule, subject, path).length > 0;
    };
    return { ...leaf, tool, probe, rules: rules.filter(judges) };
  });
}

const targetOf = ({ tool, path }: Place): string => [tool.name, ...path].join(".");

function isAboutMoney({ localName }: Tool): boolean {
  return wordsOf(localName).some((word) => MONEY.has(singular(word)));
}

function isAmount({ path, types, hasChoices }: Place): boolean {
  const name = wordsOf(path.at(path.at(-1) === "value" ? -2 : -1) ?? "").map(singular);
  // A string such as `price` or `discount` is as often the id of one.
  const isNumber = types.some((type) => type === "number" || type === "integer");
  return (
    !hasChoices && AMOUNT.test(name.join("_")) && (isNumber || (types.includes("string") && name.includes("amount")))
  );
}

function isCapped({ tool, probe, rules }: Place, strategies: InForce[]): boolean {
  if (rules.some(({ key }) => BOUNDS.includes(key))) return true;
  return enforcedOn(subjectOf(tool, probe), strategies).some(({ rule }) => rule.key.includes("_budget_"));
}

function mayAsk(tool: Tool, strategies: InForce[]): boolean {
  const rulings = enforcedOn(subjectOf(tool), strategies);
  // A rule on an amount leaves the smaller calls unasked.
  const asks = (ruling: Cited): boolean =>
    "confirm" in ruling || ("mayConfirm" in ruling && !("target" in ruling.rule));
  return mayNeedConfirmation(tool) || rulings.some(asks);
}

/** Other arguments of the same name that no such rule judges. A name as common as `amount` must be of the same thing. */
function wayRound(rule: Targeted, places: Place[], strategies: InForce[]): string | false {
  const isCap = BOUNDS.includes(rule.key) && rule.key !== "allowed";
  const isOpen = (place: Place): boolean =>
    isCap ? !isCapped(place, strategies) : !place.rules.some(({ key }) => key === rule.key);
  const judged = places.filter(({ rules }) => rules.includes(rule));
  const others = places.filter((place) => judged.some((each) => isSameField(each, place)) && isOpen(place));
  return (
    others.length > 0 &&
    `${nameOf(rule)} on line ${rule.line} does not cover ${someOf(others.map(targetOf), MOST_LISTED)}.`
  );
}

function isSameField(one: Place, other: Place): boolean {
  const name = foldName(one.path.at(-1) ?? "");
  if (name !== foldName(other.path.at(-1) ?? "")) return false;
  if (!DESCRIBES.has(singular(name)) && !/^(?:ids?|name)$/.test(name)) return true;
  const nouns = ({ tool }: Place): string[] =>
    wordsOf(tool.localName)
      .map(singular)
      .filter((word) => MONEY.has(word) || !(ADDS.has(word) || EDITS.has(word)));
  return nouns(one).some((noun) => nouns(other).includes(noun));
}

function unreadable(rule: Targeted, places: Place[]): string | false {
  const blind = places.filter(
    ({ tool, rules }) => rules.includes(rule) && !tool.detail.reader && typeof tool.rules.undo !== "function",
  );
  return (
    rule.key === "max_change_pct" &&
    blind.length > 0 &&
    `${nameOf(rule)} on line ${rule.line} refuses every value in ${someOf(blind.map(({ tool }) => tool.name))}, since nothing reads the current one.`
  );
}
