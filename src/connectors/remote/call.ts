import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Cleared } from "../../core/clearance.ts";
import type { Draft, Prepared } from "../../core/connector.ts";
import { type Outcome, refused } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { isObject, type JsonObject } from "../../lib/json.ts";
import { paramHeaders } from "../../lib/param-headers.ts";
import { mapStrings } from "../../lib/strings.ts";
import { snapshotOf } from "../../state/snapshots.ts";
import { failureOf, rpcErrorOf, unusable } from "./answer.ts";
import { SessionCookies } from "./cookies.ts";
import type { Message } from "./exchange.ts";
import type { Link } from "./handshake.ts";
import { linkKey } from "./links.ts";
import { forgetLists } from "./lists.ts";
import type { Peer } from "./peer.ts";
import { type Linked, type RequestOptions, request } from "./request.ts";
import { judgeResult } from "./result.ts";
import { continuation, needsInput, protocolErrorOf } from "./rounds.ts";
import { MOST_TASKS, startTask, TASK_LIFE, type UpstreamTask } from "./task-records.ts";
import { type RemoteTool, upstreamArguments } from "./tool.ts";

const HEADER_MISMATCH = -32020;
/** Unknown tool, bad arguments and header mismatch: after any of them, our copy of the list is in doubt. */
const OUT_OF_DATE = [ProtocolErrorCode.MethodNotFound, ProtocolErrorCode.InvalidParams, HEADER_MISMATCH];

export function patienceOf({ scope, connector }: Peer): Required<Pick<RequestOptions, "silenceMs" | "ceilingMs">> {
  const { remoteSilenceMs, remoteCeilingMs } = scope.deployment.limits;
  return { silenceMs: connector.config.timeoutMs ?? remoteSilenceMs, ceilingMs: remoteCeilingMs };
}

export function prepareCall(peer: Peer, { tool, args }: Draft): Prepared {
  return {
    summary: `${peer.connector.id}: ${(tool as RemoteTool).upstreamName}`,
    secrets: peer.secrets,
    timeoutMs: patienceOf(peer).ceilingMs,
    cancellable: true,
    send: async (clearance) => ({ raw: await sendCall(peer, tool as RemoteTool, args, clearance.spend()) }),
  };
}

async function sendCall(peer: Peer, tool: RemoteTool, args: JsonObject, cleared: Cleared): Promise<Outcome> {
  const { scope, connector } = peer;
  const { idempotencyHeader } = connector.config;
  const { signal, idempotencyKey, round, intake } = cleared;
  const sent = upstreamArguments(tool, args);
  const carried = continuation(round, tool.formerName ?? tool.name);
  // Callers with no key share one tenant, and could read each other's tasks.
  const takesTasks = scope.caller.kind !== "anonymous" && ((await snapshotOf(scope))?.tasks ?? 0) < MOST_TASKS;
  const compose = ({ era }: Link): Message => {
    const task = takesTasks && tool.taskSupport ? { ttl: TASK_LIFE } : undefined;
    const params = { name: tool.upstreamName, arguments: sent, ...(era === "modern" ? carried : { task }) };
    return { method: "tools/call", params };
  };
  let answer: Linked;
  try {
    answer = await request(peer, compose, {
      ...patienceOf(peer),
      isRead: tool.effect === "read",
      takesTasks,
      signal,
      intake,
      headers: {
        ...paramHeaders(tool.upstreamInput, sent),
        ...(idempotencyHeader && idempotencyKey && { [idempotencyHeader]: idempotencyKey }),
      },
      redact: (value) => mapStrings(value, cleared.redact) ?? null,
    });
  } catch (error) {
    if (error instanceof Refusal) return refused(error);
    throw error;
  }
  return judge(peer, { tool, args, carried, cleared }, answer);
}

async function judge(
  peer: Peer,
  { tool, args, carried, cleared }: { tool: RemoteTool; args: JsonObject; carried: JsonObject; cleared: Cleared },
  answer: Linked,
): Promise<Outcome> {
  const { scope } = peer;
  const isRead = tool.effect === "read";
  if (answer.kind === "lost" && answer.why === "unsigned") return refused(new Refusal("unavailable", answer.message));
  if (answer.kind !== "result") {
    if (OUT_OF_DATE.includes(rpcErrorOf(answer)?.code ?? 0)) forgetLists(peer);
    return protocolErrorOf(scope.client, answer, carried) ?? failureOf(answer, isRead);
  }
  const { result } = answer;
  const link = answer.link as Link;
  const { resultType = "complete" } = result;
  if (resultType === "input_required") return needsInput(scope.client, result, tool.formerName ?? tool.name);
  const task = isObject(result.task) ? result.task : resultType === "task" ? result : undefined;
  if (typeof task?.taskId === "string" && scope.caller.kind !== "anonymous") {
    const session = link.sessionId === undefined ? undefined : linkKey(peer);
    const { intent, confirmedBy = null } = cleared;
    const { cookies } = await new SessionCookies(peer, link).jar();
    const call = {
      tool: tool.name,
      formerName: tool.formerName,
      keys: tool.keys,
      upstreamTool: tool.upstreamName,
      arguments: args,
      intent,
      confirmedBy,
      link,
      pinnedBy: cookies.length > 0 ? peer.audience : undefined,
      session,
    };
    return startTask(peer, task as UpstreamTask, call);
  }
  if (resultType === "complete") return judgeResult(scope, tool, args, result);
  return failureOf(unusable("The upstream answered with a kind of result that was not asked for."), isRead);
}
