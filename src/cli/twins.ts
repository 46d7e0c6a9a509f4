// Two servers may have a tool of one name, and then the later one's is renamed. A rule knows only the new names.

import { namesOf, type Tool } from "../core/connector.ts";
import { nameOf } from "../strategy/judge.ts";
import { argumentPathOf, namesTool } from "../strategy/match.ts";
import type { InForce, Rule } from "../strategy/types.ts";

/** A warning for each rule that is about one of such tools, where no rule of its kind is about another. */
export function uncoveredTwins(tools: Tool[], strategies: InForce[]): string[] {
  const wantedName = ({ connector, localName }: Tool): string => (connector.config.prefix ?? "") + localName;
  const sets = [...Map.groupBy(tools, wantedName)].filter(([, twins]) => twins.length > 1);
  // A tool that a list of allowed operations leaves out is refused, so that is no gap.
  const rules = strategies.flatMap((each) => each.rules).filter(({ key }) => key !== "allowed_operations");
  return rules.flatMap((rule) =>
    sets.flatMap(([name, twins]) => {
      const covered = twins.find((tool) => demandOf(rule, tool) !== undefined);
      if (!covered) return [];
      const alike = rules.filter(({ watch }) => rule.watch || !watch);
      const open = twins.filter((tool) => !alike.some((other) => demandOf(other, tool) === demandOf(rule, covered)));
      return open.map(
        (tool) =>
          `${nameOf(rule)} on line ${rule.line} covers ${placed(covered)}, but not its twin ${placed(tool)}. ` +
          `Name that too, or write *${name} for both.`,
      );
    }),
  );
}

/** The rule's kind and the argument that it judges, if it is about this tool. */
function demandOf(rule: Rule, tool: Tool): string | undefined {
  const name = namesOf(tool).find((each) => namesTool(rule, each));
  if (name === undefined) return undefined;
  const path = ("target" in rule && argumentPathOf(rule.target, name)) || [];
  return [rule.key, ...path].join(".").toLowerCase();
}

function placed({ name, connector }: Tool): string {
  return `${name} on ${connector.id}`;
}
