import { Clearance } from "../core/clearance.ts";
import type { RawReply, Relayed } from "../core/connector.ts";
import { logFault } from "../core/log.ts";
import { type Done, dataOf, isDone, type Outcome, refused } from "../core/outcome.ts";
import { Refusal } from "../core/refusal.ts";
import { sha256 } from "../lib/crypto.ts";
import { parseJson } from "../lib/json.ts";
import type { Admitted } from "./admit.ts";
import { callInfo } from "./context.ts";
import type { Terms } from "./guards/guard.ts";
import { takesNext, withNext } from "./next-page.ts";
import { type Call, type Ended, isModelsChoice } from "./types.ts";

/** Sends a call that has passed its guards, and gives the redacted reply. It never rejects. */
export async function send(call: Call, { confirmedBy, resumes }: Terms, admitted?: Admitted): Promise<Ended> {
  const { scope, tool, prepared, redaction } = call;
  const intent = admitted?.isWrite ? admitted.id : undefined;
  const startedAt = Date.now();
  let reply: RawReply | Relayed | undefined;
  try {
    const clearance = new Clearance({
      // Once admitted, a write that was broken off would leave nobody knowing whether it happened.
      signal: intent && !prepared.cancellable ? undefined : scope.client?.signal,
      intent,
      resumptions: admitted?.round,
      idempotencyKey: intent && (await upstreamKey(call, admitted?.resends ?? intent)),
      confirmedBy,
      resumed: resumes,
      round: scope.client?.round,
      intake: call.intake,
      redact: (text) => redaction.text(text),
    });
    reply = await prepared.send(clearance);
    const upstreamMs = Date.now() - startedAt;
    if ("redacted" in reply) return { outcome: reply.redacted, upstreamMs };
    const { raw } = reply;
    const outcome = redaction.reply(reply);
    if (!isDone(outcome)) return { outcome, upstreamMs };
    const done = await presented(call, outcome);
    if (reply.nextPage !== undefined && isModelsChoice(call) && takesNext(tool))
      return { outcome: await withNext(call, done, reply.nextPage), upstreamMs };
    if (call.via !== "lookup") return { outcome: done, upstreamMs };
    const isOnlyPersonal: Done["isOnlyPersonal"] = (value) => redaction.isOnlyPersonal(value);
    return { outcome: { ...done, unredacted: () => dataOf(raw), isOnlyPersonal }, upstreamMs };
  } catch (error) {
    if (!reply && error instanceof Refusal) return { outcome: redaction.refusal(refused(error)) };
    logFault(tool.name, error, scope.requestId);
    return { outcome: withheld(reply && "raw" in reply ? reply.raw : undefined, intent !== undefined) };
  }
}

/**
 * For the connector's `idempotencyHeader`. It differs between tenants, who may share the operator's credential. A write
 * that is sent again after an unknown outcome has the key of its first try, so that the upstream can tell.
 */
async function upstreamKey({ scope, tool }: Call, intent: string): Promise<string | undefined> {
  if (tool.connector.config.idempotencyHeader === undefined) return undefined;
  const hash = await sha256(`${scope.caller.tenant}\n${intent}`);
  // Some APIs insist on the form of a version 4 UUID.
  return hash.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}

async function presented(call: Call, reply: Done): Promise<Done> {
  const { rules, connector, code } = call.tool;
  const present = code?.run ? undefined : (rules.present ?? connector.config.present);
  const isJson = reply.text === undefined && reply.blocks === undefined;
  const explained = reply.data === undefined && reply.notes?.length;
  if (!present || !isJson || explained) return reply;
  // The hook may change its input in place, and a lookup needs the data as it came.
  const unpresented = call.via === "lookup" ? reply.data : undefined;
  const data = unpresented === undefined ? reply.data : parseJson(JSON.stringify(unpresented));
  return {
    ...reply,
    unpresented,
    data: call.redaction.data(await present(data ?? null, callInfo(call, call.judged))),
  };
}

/** How the call ended, and nothing that the upstream said, for a reply that could not be redacted or presented. */
function withheld(raw: Outcome | undefined, isWrite: boolean): Outcome {
  const lost = "The reply could not be processed, so it is withheld.";
  if (raw && isDone(raw))
    return { status: raw.status, httpStatus: raw.httpStatus, notes: [`The call succeeded. ${lost}`] };
  return { status: isWrite ? "unknown" : "failed", cause: "transport", problem: { message: lost } };
}
