import { HISTORY_TOOL } from "../../core/own-names.ts";
import { InvalidArguments } from "../../core/refusal.ts";
import type { Json } from "../../lib/json.ts";
import { historyPage } from "../history.ts";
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
  async run({ scope, args }) {
    const { limit = 20, cursor, attempts = false } = args as { limit?: number; cursor?: string; attempts?: boolean };
    if (cursor && !cursor.startsWith("act_"))
      throw new InvalidArguments("cursor: pass the next_cursor of an earlier page.");
    const page = await historyPage(scope, { limit, before: cursor || undefined, all: attempts });
    const items = page.items.map(({ request_id: _id, role: _role, ...item }) => item);
    return { status: "ok", data: { [attempts ? "attempts" : "actions"]: items as Json, next_cursor: page.cursor } };
  },
};
