import type { Connector, Tool } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { sameJson } from "../../lib/json.ts";
import { hasStars } from "../../lib/redaction/mask.ts";
import { hasWord } from "../../lib/words.ts";
import { canonicalArguments, splitControls } from "../arguments.ts";
import { siblingTool } from "../find.ts";
import { shownOf, type Undo } from "./stored.ts";

const DESTROYS = ["delete", "remove", "destroy", "purge", "transfer"];

/**
 * The tool that a reversal may call, or why it may not. A reversal can come from a remote server, so it is untrusted,
 * and it is judged both when it is captured and when it is run.
 */
export async function vet(scope: Scope, connector: Connector, undo: Undo): Promise<Tool | string> {
  const { reversal, deletesCreated } = undo;
  const name = reversal.tool;
  const tool = await siblingTool(scope, connector, name);
  // A remote tool's effect is its server's word or our default, so its name counts too, unless the operator has spoken.
  const judgedByName = !tool || (connector.traits.listsLive && !("effect" in tool.rules));
  const soundsDestructive = judgedByName && hasWord(name.replace(/\d/g, " "), DESTROYS);
  const destructive = soundsDestructive || tool?.effect === "destructive";
  if (destructive && !(deletesCreated && connector.config.undoCreates)) return `its reversal, ${name}, is destructive`;
  if (!tool) return `its reversal, ${name}, is not a tool of ${connector.id}`;
  if (tool.isHeld) return `its reversal, ${name}, is new or has changed, and the operator has not accepted it yet`;
  if (tool.effect === "read") return `its reversal, ${name}, changes nothing`;
  if (hasStars(reversal.arguments)) return "its earlier state is masked";
  const [given, controls] = splitControls({ tool, arguments: reversal.arguments });
  if (Object.values(controls).some((value) => value !== undefined))
    return "its reversal sets arguments that are not the tool's";
  try {
    await canonicalArguments({ scope, tool, via: "undo" }, given);
    return tool;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // The reason may quote a value.
    const mayExplain = sameJson(shownOf(undo).arguments, reversal.arguments);
    return `its reversal's arguments do not fit ${name}${mayExplain ? ` (${error.message.split("\n")[0]})` : ""}`;
  }
}
