// What a search knows of a tool beyond its name and prose. The build works this out for a description's tools, and the
// first search does for the others.

import { LONGEST_NAME, wordsOf } from "../../lib/words.ts";
import type { Hints } from "../catalog.ts";
import { Finders } from "./finders.ts";
import { enumValuesOf, type Hinted, membersOf, seemsToRead } from "./hinted.ts";
import { listerOf } from "./listers.ts";
import { recordOf } from "./record.ts";

const MOST_WORDS = 80;
const DESCRIPTION_READ = 100;
/** A word that this share of the tools use of their arguments tells none of them apart, and would only take up room. */
const COMMON_SHARE = 0.05;
const FEWEST_COMMON = 10;

/** By tool name. */
export function hintsFor(tools: Hinted[]): Map<string, Hints> {
  const records = tools.map((tool) => (seemsToRead(tool) ? recordOf(tool) : undefined));
  const listers = tools.map((tool, at) => listerOf(tool, records[at]));
  const finders = new Finders(
    tools,
    listers.flatMap((lister) => lister ?? []),
  );
  const said = tools.map(describingWords);
  const uses = Map.groupBy(said.flat(), (word) => word);
  const isTelling = (word: string): boolean =>
    (uses.get(word)?.length ?? 0) <= Math.max(FEWEST_COMMON, tools.length * COMMON_SHARE);
  return new Map(
    tools.map((tool, at): [string, Hints] => {
      const needs = finders.needsOf(tool);
      const hints: Hints = {
        lists: listers[at] && true,
        reads: (seemsToRead(tool) && tool.effect !== "read") || undefined,
        takes: wordsIn(membersOf(tool).map(([name]) => name)),
        values: wordsIn(enumValuesOf(tool)),
        says: wordsIn(said[at]?.filter(isTelling)),
        gives: wordsIn(isReshaped(tool) ? [] : records[at]?.fields),
        needs: needs.length > 0 ? needs : undefined,
      };
      return [tool.name, hints];
    }),
  );
}

/** The words with which the descriptions of a tool's arguments begin. */
function describingWords(tool: Hinted): string[] {
  const texts = membersOf(tool).flatMap(([, { description }]) => (typeof description === "string" ? description : []));
  return [
    ...new Set(
      texts.flatMap(
        (text) =>
          text
            .slice(0, DESCRIPTION_READ)
            .toLowerCase()
            .match(/[a-z]{3,}/g) ?? [],
      ),
    ),
  ];
}

function isReshaped({ rules, connector }: Hinted): boolean {
  return (rules.present ?? connector.config.present) !== undefined;
}

function wordsIn(names: string[] = []): string | undefined {
  const words = new Set(names.slice(0, 5 * MOST_WORDS).flatMap((name) => wordsOf(name.slice(0, LONGEST_NAME))));
  return [...words].slice(0, MOST_WORDS).join(" ") || undefined;
}
