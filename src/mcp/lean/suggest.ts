// Chooses the tools of a search's reply: the best for each step of the query, the tools that find their ids, and then
// the next best.

import type { Need } from "../../core/catalog.ts";
import type { Tool } from "../../core/connector.ts";
import { isVisible, type Viewer } from "../../pipeline/selectors.ts";
import { type Ranked, rankTools } from "./rank.ts";
import { stepsOf } from "./search/steps.ts";
import { termOf, wordsOf } from "./search/words.ts";
import type { Inventory } from "./servers.ts";
import { requiredOf } from "./signature.ts";

interface Suggestion {
  tool: Tool;
  sources: Source[];
}

/** An argument that is an id, and the tool that finds it. */
export interface Source {
  argument: string;
  finder: Tool;
}

const MOST_FINDERS = 2;
/** Words that pick out records which the caller has yet to find, as "close an issue" does not. */
const PICKS_OUT = /\b(?:the|all|every|each|my|our|last|latest|old|that|which|\w+['’]s|\w{3,}[^su]s)\b|[#@]/i;

export function suggest(scope: Viewer, inventories: Inventory[], query: string, limit: number): Suggestion[] {
  const rankings = stepsOf(query).map((step) => rankTools(scope, inventories, step, limit));
  const leads = rankings.flatMap(([lead]) => lead ?? []);
  const ranked = Array.from({ length: limit }, (_, place) => rankings.flatMap((hits) => hits[place] ?? [])).flat();
  const sources = new Map(ranked.map((hit) => [hit.tool, sourcesOf(scope, hit.inventory, needsFor(query, hit))]));
  // A step's best tool may need no id when the next best does, as creating does not and updating does.
  const wanted = (hits: Ranked[]): Source[] => {
    const needing = hits.slice(0, 2).find(({ hints }) => hints?.needs?.some(({ isOptional }) => !isOptional));
    return [hits[0], needing].flatMap((hit) => (hit && sources.get(hit.tool)) ?? []);
  };
  const finders = new Set(PICKS_OUT.test(query) ? rankings.flatMap(wanted).map(({ finder }) => finder) : []);
  const kept = new Set([...leads.map(({ tool }) => tool), ...finders.values().take(MOST_FINDERS)]);
  const chosen = [...new Set([...kept, ...ranked.map(({ tool }) => tool)])].slice(0, limit);
  // A finder that did not rank for itself goes last, so that the order still says what suits the query best.
  const place = (tool: Tool): number => [...ranked, { tool }].findIndex((hit) => hit.tool === tool);
  return chosen.sort((a, b) => place(a) - place(b)).map((tool) => ({ tool, sources: sources.get(tool) ?? [] }));
}

/** Where a tool's ids come from, among the tools that this caller has. */
export function sourcesOf(scope: Viewer, { table, strategies }: Inventory, needs: Need[] = []): Source[] {
  return needs.flatMap(({ argument, tools }) => {
    const finder = tools.flatMap((name) => table.get(name) ?? []).find((tool) => isVisible(scope, tool, strategies));
    return finder ? [{ argument, finder }] : [];
  });
}

/**
 * The ids that this query will have to give. An optional one counts when the query names its kind, or when it is the
 * first of a tool that requires nothing, since descriptions often forget to say what is required.
 */
function needsFor(query: string, { tool, hints }: Ranked): Need[] {
  const terms = new Set(wordsOf(query).map(termOf));
  const isNamed = (argument: string): boolean =>
    wordsOf(argument).some((word) => word !== "id" && terms.has(termOf(word)));
  const isLax = (): boolean => requiredOf(tool.detail.published).every((name) => name === "body");
  return (hints?.needs ?? []).filter(
    ({ argument, isOptional }, at) => !isOptional || isNamed(argument) || (at === 0 && isLax()),
  );
}
