// A past write as the rules would have seen it, as far as its redacted and shortened entry can tell.

import { namesOf, type Tool } from "../../core/connector.ts";
import { RUN_TOOL, UNDO_TOOL } from "../../core/own-names.ts";
import type { ConnectorAccess, TenantAccess } from "../../core/scope.ts";
import { type Field, findFields, givenFields } from "../../lib/fields.ts";
import { isObject, type JsonObject, objectOf } from "../../lib/json.ts";
import { nested, valueAt } from "../../lib/paths.ts";
import { hasStars } from "../../lib/redaction/mask.ts";
import { pathIn, twinsIn } from "../../strategy/arguments.ts";
import { argumentPathOf, asNamedBy } from "../../strategy/match.ts";
import { proposalsIn } from "../../strategy/proposals.ts";
import type { Rule, Subject } from "../../strategy/types.ts";
import type { HistoryEntry } from "../history.ts";
import { CallRedaction } from "../redaction.ts";
import { knownTools } from "./known.ts";
import { subjectOf } from "./subject.ts";

export interface Recalled {
  subject: Subject;
  at: number;
  hasUndo: boolean;
  /** Its steps are in the history as writes of their own. */
  isRun: boolean;
  /** Whether the entry lacks something that the rule would have judged. */
  lacksFor(rule: Rule): boolean;
}

/** `history` is where to look for the key that made a write which was undone. */
export async function recaller(
  scope: ConnectorAccess,
  history: HistoryEntry[],
): Promise<(entry: HistoryEntry) => Recalled> {
  const { all } = await knownTools(scope, scope.deployment.connectors);
  const tools = new Map(all.flatMap((tool) => namesOf(tool).map((name) => [`${tool.connector.id} ${name}`, tool])));
  const authors = new Map(history.map(({ id, by }) => [id, by?.key]));
  return (entry) => recall(scope, entry, tools.get(`${entry.connector} ${entry.tool}`), authors);
}

/** `tool` is absent when it has gone since. */
function recall(
  scope: TenantAccess,
  entry: HistoryEntry,
  tool: Tool | undefined,
  authors: Map<string, string | undefined>,
): Recalled {
  const args = objectOf(entry.arguments);
  const at = Date.parse(entry.at);
  const isAgentsUndo = entry.undoes !== undefined && entry.role !== "owner";
  const author = authors.get(entry.undoes ?? "");
  const subject: Subject = {
    ...(tool ? subjectOf(tool, args, { method: entry.request?.split(" ")[0] }) : { tool: entry.tool, args }),
    changesUpstream: entry.tool !== RUN_TOOL,
    onBehalfOf: entry.undoes !== undefined ? UNDO_TOOL : entry.via === "script" ? RUN_TOOL : undefined,
    undoesOthers: isAgentsUndo && author !== entry.by?.key,
    at,
  };
  // An undo's arguments are captured state, which the history never shows.
  const isBlank = !tool || entry.undoes !== undefined || args.withheld !== undefined;
  const isCut = entry.arguments_cut === true;
  const isLost = (field: Field): boolean =>
    hasStars(field.value) ||
    (isCut && !isWhole(args, field)) ||
    (field.value === undefined && tool !== undefined && isLeftOut(scope, tool, field.keys));
  return {
    subject,
    at,
    hasUndo: entry.undoable || entry.undone_by !== undefined || entry.undoes !== undefined,
    isRun: tool?.code?.run !== undefined,
    lacksFor(rule) {
      if (rule.key === "undo_own_only") return isAgentsUndo && "on" in rule && rule.on && author === undefined;
      if ("target" in rule) {
        const path = tool ? pathIn(rule, asNamedBy(rule, subject)) : argumentPathOf(rule.target, entry.tool);
        if (!path) return false;
        return isBlank || [...findFields(args, path), ...twinsIn(rule, asNamedBy(rule, subject), path)].some(isLost);
      }
      if (!rule.key.includes("_budget_") || subject.budget === false) return false;
      const budgets = proposalsIn(args, subject.budget).map(({ path }) => valueAt(args, path));
      return isBlank || isCut || budgets.some(hasStars);
    },
  };
}

/** Shortening drops fields and the ends of lists, and ends a text with an ellipsis. */
function isWhole(args: JsonObject, { keys, value }: Field): boolean {
  const isInList = keys.some((_key, depth) => !isObject(valueAt(args, keys.slice(0, depth))));
  if (value === undefined || isInList || Array.isArray(value) || isObject(value)) return false;
  return typeof value !== "string" || !value.endsWith("…");
}

/** Whether the history would leave out a value at this place, as it does a forced or a removed field. */
function isLeftOut(scope: TenantAccess, tool: Tool, keys: string[]): boolean {
  const args = objectOf(nested(keys, 1));
  return givenFields(new CallRedaction({ scope, tool, args, isValid: true }).arguments(), keys).length === 0;
}
