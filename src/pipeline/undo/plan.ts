import type { Tool } from "../../core/connector.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope, TenantAccess } from "../../core/scope.ts";
import type { JsonObject } from "../../lib/json.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { connectorOf } from "../find.ts";
import { CallRedaction } from "../redaction.ts";
import { openUndo, type Undo } from "./stored.ts";
import { vet } from "./vet.ts";

/** An undo that could be run now. */
export interface UndoPlan {
  action: string;
  /** With the headers of the write that it reverses. */
  scope: Scope;
  tool: Tool;
  undo: Undo;
  /** It has been run already, so all that is left is to repeat that result. */
  done: boolean;
}

/** Throws a `Refusal` that says why, when the action cannot be undone. It changes nothing. */
export async function planUndo(caller: Scope, id: string, { hasKey = false } = {}): Promise<UndoPlan> {
  const action = await tenantOf(caller).attempt(id);
  if (!action?.isAction) {
    throw new Refusal("invalid_arguments", "action: there is no such action. toolweir_history lists them.");
  }
  const inDoubt = action.undoneBy && (await tenantOf(caller).attempt(action.undoneBy))?.status === "unknown";
  if (action.undoneBy && !hasKey) {
    const doubt = `An undo of ${id} (${action.undoneBy}) has an unknown outcome. Check with a read. To try again, add a new _idempotency_key.`;
    throw new Refusal("conflict", inDoubt ? doubt : `${id} has already been undone, by ${action.undoneBy}.`);
  }
  if (action.status === "sending") throw new Refusal("conflict", `${id} is still running.`, { retryAfter: 5 });
  const cannot = (reason: string): Refusal => new Refusal("policy", `${id} cannot be undone: ${reason}.`);
  if (action.undoes) throw cannot("it is itself an undo");
  if (!action.reversal) throw cannot("no reversal was recorded for it");
  const undo = await openUndo(caller, action);
  if (!undo) throw cannot("the secret that sealed its earlier state is gone");
  const connector = await connectorOf(caller, undo.connector);
  if (!connector) throw cannot(`the connector ${undo.connector} is gone`);
  const scope = { ...caller, forwarded: undo.headers };
  const tool = await vet(scope, connector, undo);
  if (typeof tool === "string") throw cannot(tool);
  return { action: id, scope, tool, undo, done: action.undoneBy !== undefined && !inDoubt };
}

/** The plan as a model or a person may see it. */
export function describePlan({
  action,
  scope,
  tool,
  undo: { reversal },
}: Pick<UndoPlan, "action" | "tool" | "undo"> & { scope: TenantAccess }): JsonObject {
  const redaction = new CallRedaction({ scope, tool, args: reversal.arguments });
  const { change, caveats } = reversal;
  return {
    action,
    tool: tool.name,
    arguments: redaction.arguments(),
    before: change && redaction.data(change.before),
    after: change?.after && redaction.data(change.after),
    caveats: caveats?.length ? caveats.map((caveat) => redaction.scrub(caveat)) : undefined,
  };
}
