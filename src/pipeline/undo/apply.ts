import type { Connector, Tool } from "../../core/connector.ts";
import { dataOf, isDone, type Outcome, refused, withNotes } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import type { Scope } from "../../core/scope.ts";
import { cutJson } from "../../results/cut.ts";
import { tenantOf } from "../../state/tenant-stub.ts";
import { isObject, type JsonObject, sameJson } from "../../support/json.ts";
import { valueAt } from "../../support/paths.ts";
import { callTool } from "../call.ts";
import { alone } from "../context.ts";
import { connectorOf, siblingTool } from "../find.ts";
import { CallRedaction } from "../redaction.ts";
import type { CallRequest } from "../types.ts";
import { openUndo, type Undo } from "./stored.ts";
import { vet } from "./vet.ts";

const DIFFERENCE_BYTES = 4000;

/** An undo that could be run now. */
export interface UndoPlan {
  action: string;
  /** With the headers of the write that it reverses. */
  scope: Scope;
  tool: Tool;
  undo: Undo;
}

/** Throws a `Refusal` that says why, when the action cannot be undone. It changes nothing. */
export async function planUndo(caller: Scope, id: string): Promise<UndoPlan> {
  const action = await tenantOf(caller).attempt(id);
  if (!action?.isAction)
    throw new Refusal("invalid_arguments", "action: there is no such action. toolweir_history lists them.");
  if (action.undoneBy) throw new Refusal("conflict", `${id} has already been undone, by ${action.undoneBy}.`);
  if (action.status === "sending") throw new Refusal("conflict", `${id} is still running.`, { retryAfter: 5 });
  const cannot = (reason: string): Refusal => new Refusal("policy", `${id} cannot be undone: ${reason}.`);
  if (action.undoes) throw cannot("it is itself an undo");
  const undo = await openUndo(caller, action);
  if (!undo)
    throw cannot(
      action.reversal ? "the secret that sealed its earlier state is gone" : "no reversal was recorded for it",
    );
  const connector = await connectorOf(caller, undo.connector);
  if (!connector) throw cannot(`the connector ${undo.connector} is gone`);
  const scope = { ...caller, forwarded: undo.headers };
  const tool = await vet(scope, connector, undo);
  if (typeof tool === "string") throw cannot(tool);
  return { action: id, scope, tool, undo };
}

/** The plan as a model or a person may see it. */
export function describePlan({ action, scope, tool, undo: { reversal } }: UndoPlan): JsonObject {
  const redaction = new CallRedaction({ scope, tool, arguments: reversal.arguments, via: "undo" });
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

/** Runs the reversal through the whole pipeline, so that today's policy applies to it. */
export async function applyUndo(
  plan: UndoPlan,
  confirmation: { token?: string; by?: CallRequest["confirmedBy"] },
): Promise<Outcome> {
  const { action, scope, tool, undo } = plan;
  const { change } = undo.reversal;
  // A later round belongs to an undo that was checked, and admitted, on its first.
  if (change?.after && !scope.client?.round?.state.intent) {
    const now = await stateOf(scope, tool.connector, change.read);
    if (!isObject(now.state))
      return withNotes(now.failure, "The undo was not sent, because the current state could not be read.");
    const changed = differences(now.state, Object.keys(change.before), change.after, undo.sent);
    if (changed)
      return refused(
        new Refusal(
          "conflict",
          `The fields have changed since ${action}, so undoing it would overwrite a later edit: ${changed}`,
        ),
      );
  }
  const args = { ...undo.reversal.arguments, _confirm: confirmation.token };
  const outcome = await callTool({
    scope,
    tool,
    arguments: args,
    via: "undo",
    undoes: action,
    confirmedBy: confirmation.by,
  });
  if (outcome.status !== "ok")
    return isDone(outcome) ? withNotes(outcome, `The undo of ${action} is not finished.`) : outcome;
  const done = withNotes(outcome, `${action} is undone.`, ...(undo.reversal.caveats ?? []));
  if (!change) return done;

  const { state } = await stateOf(alone(scope, new AbortController().signal), tool.connector, change.read);
  const unverified = { cause: "tool", action: outcome.action, httpStatus: outcome.httpStatus } as const;
  const left = isObject(state) ? differences(state, Object.keys(change.before), change.before) : undefined;
  if (isObject(state) && !left) return done;
  if (outcome.action)
    await tenantOf(scope)
      .disownUndo(outcome.action)
      .catch(() => {});
  if (left)
    return {
      ...unverified,
      status: "failed",
      text: `UndoError: the upstream accepted the undo, but did not restore: ${left}`,
    };
  return {
    ...unverified,
    status: "unknown",
    text: "UndoError: the upstream accepted the undo, but the state could not be read back.",
  };
}

async function stateOf(
  scope: Scope,
  connector: Connector,
  read: { tool: string; arguments: JsonObject },
): Promise<{ state?: unknown; failure: Outcome }> {
  const failure = refused(new Refusal("unavailable", `${read.tool} no longer gives the state that this undo needs.`));
  const tool = await siblingTool(scope, connector, read.tool).catch(() => undefined);
  if (tool?.effect !== "read") return { failure };
  const outcome = await callTool({ scope: alone(scope), tool, arguments: read.arguments, via: "lookup" });
  return isDone(outcome) ? { state: dataOf(outcome), failure } : { failure: outcome };
}

/** The fields that hold neither the expected value nor its alternative, as JSON. */
function differences(
  state: JsonObject,
  fields: string[],
  expected: JsonObject,
  alternative: JsonObject = {},
): string | undefined {
  const found = fields.flatMap((field) => {
    const now = valueAt(state, [field]);
    const matches =
      sameJson(now, expected[field]) || (Object.hasOwn(alternative, field) && sameJson(now, alternative[field]));
    return matches ? [] : [[field, { expected: expected[field] ?? null, now: now ?? null }]];
  });
  return found.length === 0 ? undefined : cutJson(Object.fromEntries(found), DIFFERENCE_BYTES).text;
}
