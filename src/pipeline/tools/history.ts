import { dataOf } from "../../core/outcome.ts";
import { HISTORY_TOOL } from "../../core/own-names.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import { fitsIn } from "../../lib/bytes.ts";
import type { Json } from "../../lib/json.ts";
import { historyPage } from "../history.ts";
import { boundsOf } from "../policy/bounds.ts";
import { selected } from "../shape.ts";
import type { BuiltinTool } from "./connector.ts";

export const history: BuiltinTool = {
  name: HISTORY_TOOL,
  title: "History of writes",
  description:
    "List the writes that changed something or may have, newest first, with the ids that toolweir_undo takes.",
  effect: "read",
  properties: {
    limit: { type: "integer", minimum: 1, maximum: 200, description: "Default 20." },
    cursor: { type: "string", description: "next_cursor from the page before." },
    attempts: { type: "boolean", description: "Include refusals, failures and suppressed repeats." },
  },
  async run({ scope, args, select }) {
    const { limit = 20, cursor, attempts = false } = args as { limit?: number; cursor?: string; attempts?: boolean };
    if (cursor && !cursor.startsWith("act_"))
      throw new InvalidArguments("cursor: pass the next_cursor of an earlier page.");
    const page = await historyPage(scope, { limit, before: cursor || undefined, all: attempts });
    const items = page.items
      .filter(await boundsOf(scope))
      .map(({ request_id: _id, role: _role, approval: _approval, no_reversal: _why, ...item }) => item);
    const pageOf = (count: number): Json => ({
      [attempts ? "attempts" : "actions"]: items.slice(0, count) as Json,
      next_cursor: count < items.length ? items[count - 1]?.id : page.cursor,
    });
    // A page that was cut to size afterwards would lose entries, since its cursor is already past them.
    let count = items.length;
    while (count > 1 && !fitsIn(asShown(pageOf(count), select), scope.deployment.limits.resultBytes))
      count = Math.floor(count * 0.8);
    return { status: "ok", data: pageOf(count) };
  },
};

function asShown(page: Json, expression: string | undefined): string {
  return JSON.stringify(dataOf(selected({ status: "ok", data: page }, expression)));
}
