import { isOn } from "../core/env.ts";
import { log, logFault } from "../core/log.ts";
import { isDone, type Outcome } from "../core/outcome.ts";
import { cutJson } from "../lib/results/cut.ts";
import { MINUTE } from "../lib/time.ts";
import { recordHealth } from "../state/health.ts";
import { forgetSnapshot, snapshotOf } from "../state/snapshots.ts";
import { tenantLabel } from "../state/tenant-id.ts";
import { tenantOf } from "../state/tenant-stub.ts";
import { raiseLimit } from "./alerts.ts";
import { type Described, reasonOf, storedEntry } from "./entry.ts";
import type { Ended } from "./types.ts";

let warnedOfAnonymousAt = 0;

/** Tells the history and the log how a call ended. An admitted write is in the history already. */
export async function report(call: Described, ended: Ended, startedAt: number): Promise<void> {
  const { scope, tool } = call;
  const { outcome, upstreamMs = 0, isRecorded } = ended;
  try {
    if (belongsInLog(call, ended)) await logCall(call, ended, Date.now() - startedAt);
    if (outcome.status === "refused") raiseLimit(call, outcome);
    if (tool.connector.traits.hasUpstream) recordHealth(scope, tool.connector.id, outcome, upstreamMs);
    if (!isRecorded && belongsInHistory(call, outcome))
      await tenantOf(scope).note(tool.name, outcome.status, storedEntry(call, outcome));
    if (rejectsOwnKey(call, outcome)) {
      await tenantOf(scope).noteRejection(scope.caller.id);
      forgetSnapshot(scope);
    }
    if (isDone(outcome) && tool.connector.traits.hasUpstream && (await snapshotOf(scope))?.used === false) {
      await tenantOf(scope).markUsed();
      forgetSnapshot(scope);
    }
  } catch (error) {
    logFault("report", error, scope.requestId);
  }
}

/** Whether the upstream rejected the caller's own key. Every isolate must then forget that `verify` accepted it. */
function rejectsOwnKey({ scope: { caller, deployment }, tool: { connector } }: Described, outcome: Outcome): boolean {
  const isVerified = caller.kind === "own" && connector === deployment.callerConnector && connector.config.verify;
  if (!isVerified) return false;
  // With client credentials, it is the token endpoint that rejects a key.
  if (outcome.status === "refused") return outcome.code === "credential_required";
  return outcome.status === "failed" && outcome.httpStatus === 401 && !outcome.repeat;
}

/** A step or a model's undo is logged as the call that it is part of, unless it has an approver to name. */
function belongsInLog({ via, previewOnly, isOwnersUndo }: Described, { approvedBy }: Ended): boolean {
  if (via === "lookup" || previewOnly) return false;
  return (via !== "step" && via !== "undo") || isOwnersUndo === true || approvedBy !== undefined;
}

function belongsInHistory({ scope, tool, via, previewOnly, watched }: Described, outcome: Outcome): boolean {
  if (previewOnly || outcome.status === "input_required") return false;
  if (scope.caller.kind === "anonymous" || !tool.connector.traits.hasUpstream) return false;
  // Recording these would let a flood cost as much as the calls that the limit refuses.
  if (outcome.status === "refused" && outcome.code === "rate_limited") return false;
  if (watched?.size) return true;
  return via !== "lookup" && (tool.effect !== "read" || scope.deployment.config.auditReads === true);
}

async function logCall(
  { scope, tool, via, redaction }: Described,
  { outcome, upstreamMs = 0, approvedBy }: Ended,
  ms: number,
): Promise<void> {
  const refusal = outcome.status === "refused" ? outcome : undefined;
  const sent = outcome.status === "refused" ? undefined : outcome;
  log("call", {
    tenant: await tenantLabel(scope.caller.tenant),
    key: scope.caller.id,
    approved_by: approvedBy && { key: approvedBy.key, as: approvedBy.as },
    connector: tool.connector.id,
    tool: tool.name,
    via,
    outcome: outcome.status,
    code: refusal?.code,
    repeat: sent?.repeat,
    action: sent?.action,
    upstream_status: sent?.httpStatus,
    upstream_ms: upstreamMs,
    total_ms: ms,
    request_id: scope.requestId,
    trace_id: scope.trace?.traceparent.split("-")[1],
    ...(isOn(scope.env, "MCP_VERBOSE") && {
      arguments: cutJson(redaction.arguments(), 2000).text,
      error: reasonOf(outcome),
    }),
  });
  if (scope.caller.kind === "anonymous" && Date.now() - warnedOfAnonymousAt >= MINUTE) {
    warnedOfAnonymousAt = Date.now();
    log("warning", { message: "Demo mode: callers with no key are using the connector's anonymous credential." });
  }
}
