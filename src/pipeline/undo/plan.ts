import type { Tool } from "../../core/connector.ts";
import { UNDO_TOOL } from "../../core/own-names.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope, TenantAccess } from "../../core/scope.ts";
import { namesSharedRecord } from "../../core/writes/reverses.ts";
import type { JsonObject } from "../../lib/json.ts";
import { type Attempt, isInDoubt } from "../../state/tenant/attempts.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { enforcedOn } from "../../strategy/judge.ts";
import { keyOf } from "../entry.ts";
import { connectorOf } from "../find.ts";
import { refusalBy } from "../guards/rules.ts";
import { historyEntry } from "../history.ts";
import { actingPerson } from "../identity.ts";
import { boundsOf } from "../policy/bounds.ts";
import { strategiesInForce } from "../policy/strategies.ts";
import { CallRedaction } from "../redaction.ts";
import { openUndo, shownOf, type Undo } from "./stored.ts";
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
  /** The id of an earlier undo that ended in doubt, which this one tries again. */
  doubt?: string;
  /** The action was another key's, and the caller is no owner. */
  isOthers: boolean;
  /** The owner or the operator asks for it in person. */
  isOwners: boolean;
  /** Values that it may overwrite besides those which its write left, because a rollback is to remove them too. */
  mayFind?: JsonObject[];
}

/** The action could not be undone by anyone, at any time. */
export class NoReversal extends Refusal {}

/** Throws a `Refusal` that says why, when the action cannot be undone. It changes nothing. */
export async function planUndo(
  caller: Scope,
  id: string,
  { hasKey = false, isOwners = false } = {},
): Promise<UndoPlan> {
  const action = await tenantOf(caller).attempt(id);
  if (!action?.isAction) {
    throw new Refusal("invalid_arguments", "action: there is no such action. toolweir_history lists them.");
  }
  if (!isOwners) await checkMayUndo(caller, action);
  const earlier = action.undo;
  if (earlier && !hasKey) throw new Refusal("conflict", alreadySent(id, earlier));
  if (action.status === "sending") throw new Refusal("conflict", `${id} is still running.`, { retryAfter: 5 });
  const cannot = (reason: string): Refusal => new NoReversal("policy", `${id} cannot be undone: ${reason}.`);
  if (action.undoes) throw cannot("it is itself an undo");
  if (!action.reversal) throw cannot("no reversal was recorded for it");
  const undo = await openUndo(caller, action);
  if (!undo) throw cannot("the secret that sealed its earlier state is gone");
  const connector = await connectorOf(caller, undo.connector);
  if (!connector) throw cannot(`the connector ${undo.connector} is gone`);
  if (undo.person !== undefined && undo.person !== actingPerson(caller, connector)) {
    // The plan shows what was read with the other person's token, and the undo would be sent with this one's.
    const isShared = isOwners && namesSharedRecord(historyEntry(action));
    const why = isOwners ? ", on a route that may mean each person's own record" : "";
    if (!isShared)
      throw new Refusal("policy", `${id} was made with another person's sign-in${why}. Only they can undo it.`);
  }
  const scope = { ...caller, forwarded: undo.headers };
  const tool = await vet(scope, connector, undo);
  if (typeof tool === "string") throw cannot(tool);
  const doubt = isInDoubt(earlier?.status) ? earlier?.id : undefined;
  const isOthers = isAnothers(caller, action);
  return { action: id, scope, tool, undo, done: earlier !== undefined && !doubt, doubt, isOthers, isOwners };
}

export async function checkMayUndo(scope: Scope, action: Attempt): Promise<void> {
  if (!(await boundsOf(scope))(historyEntry(action)))
    throw new Refusal(
      "policy",
      `${action.id} was another key's write, and is outside what this key's strategy allows.`,
    );
}

export function isAnothers({ caller }: Scope, action: Attempt): boolean {
  return caller.role !== "owner" && keyOf(action) !== caller.id;
}

/** The refusal of `undo_own_only`. It comes before a plan is shown or a record is read, since both give away its values. */
export async function notTheirs({
  scope,
  isOthers,
}: Pick<UndoPlan, "scope" | "isOthers">): Promise<Refusal | undefined> {
  if (!isOthers) return undefined;
  const subject = { tool: UNDO_TOOL, changesUpstream: false, isOurs: true, undoesOthers: true };
  const ruling = enforcedOn(subject, await strategiesInForce(scope)).find((each) => "refuse" in each);
  return ruling && refusalBy(ruling);
}

function alreadySent(action: string, { id, status }: NonNullable<Attempt["undo"]>): string {
  if (status === "ok") return `${action} has already been undone, by ${id}.`;
  if (!isInDoubt(status)) return `An undo of ${action} (${id}) has been sent, and is not known to have finished.`;
  const how = status === "unknown" ? "has an unknown outcome" : "was only partly done";
  return `An undo of ${action} (${id}) ${how}. Check with a read. To try again, add a new _idempotency_key.`;
}

/** The plan as a model or a person may see it. */
export function describePlan({
  action,
  scope,
  tool,
  undo,
}: Pick<UndoPlan, "action" | "tool" | "undo"> & { scope: TenantAccess }): JsonObject {
  const { arguments: args, before, after } = shownOf(undo);
  const redaction = new CallRedaction({ scope, tool, args });
  const { caveats } = undo.reversal;
  return {
    action,
    tool: tool.name,
    arguments: redaction.arguments(),
    before: before && redaction.data(before),
    after: after && redaction.data(after),
    caveats: caveats?.length ? caveats.map((caveat) => redaction.scrub(caveat)) : undefined,
  };
}
