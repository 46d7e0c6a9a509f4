import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import type { Tool } from "../core/connector.ts";
import { TASK_TOOL } from "../core/own-names.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { guardsOf } from "../pipeline/guards/hooks.ts";
import { confirmSetting, mayNeedConfirmation } from "../pipeline/needs-confirmation.ts";
import { takesNext } from "../pipeline/next-page.ts";
import { subjectOf } from "../pipeline/policy/subject.ts";
import { enforcedOn } from "../strategy/judge.ts";
import type { InForce } from "../strategy/types.ts";

const SELECT = { type: "string", description: "JMESPath, to return only part of the result." };
const NEXT = { type: "string", description: "Omit, unless a result gives it." };
const CONFIRM = { type: "string", description: "The token from this call's preview, once the user has agreed." };
// A model that made one up for every call would get past the guard on repeats, so it is told to leave it out.
const IDEMPOTENCY_KEY = { type: "string", description: "Omit, unless a result tells you to add it." };

/** The schema that clients see, with those of our own arguments that apply. */
export function publishedInput(tool: Tool, strategies: InForce[]): JsonObject {
  const { connector, detail, effect } = tool;
  const ours: JsonObject = {};
  if (connector.traits.repliesInJson && effect === "read") ours._select = SELECT;
  if (detail.http?.mayLinkOn && takesNext(tool)) ours._next = NEXT;
  if (takesToken(tool, strategies) || (!connector.traits.hasUpstream && effect !== "read"))
    ours[connector.config.confirmAlias ?? "_confirm"] = CONFIRM;
  if (effect !== "read") ours._idempotency_key = IDEMPOTENCY_KEY;
  const { properties } = detail.published;
  return { ...detail.published, properties: { ...(isObject(properties) && properties), ...ours } };
}

/** Whether a token could confirm some call to a tool. */
function takesToken(tool: Tool, strategies: InForce[]): boolean {
  const rulings = enforcedOn(subjectOf(tool), strategies);
  if (confirmSetting(tool).by !== "caller" || rulings.some((each) => "confirm" in each && each.confirm !== "caller"))
    return false;
  const rulesAsk = rulings.some((each) => "confirm" in each || ("mayConfirm" in each && each.mayConfirm === "caller"));
  return rulesAsk || mayNeedConfirmation(tool) || guardsOf(tool).length > 0;
}

export function listed(tool: Tool, strategies: InForce[]): ListedTool {
  const { name, title, description, effect, listing } = tool;
  // A read-only connection may follow its tasks, so that tool counts as a read, though it can also cancel one.
  const hints = { readOnlyHint: effect === "read" && name !== TASK_TOOL, destructiveHint: effect === "destructive" };
  return {
    ...listing,
    name,
    title: title || undefined,
    description,
    inputSchema: publishedInput(tool, strategies) as ListedTool["inputSchema"],
    annotations: { ...listing?.annotations, ...hints },
  };
}
