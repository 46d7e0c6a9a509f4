import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Connector } from "../../core/connector.ts";
import type { NeedsInput } from "../../core/outcome.ts";
import type { JsonObject } from "../../lib/json.ts";
import type { Redactor } from "../../lib/redaction/redactor.ts";
import { mapStrings } from "../../lib/strings.ts";
import { clip } from "../../lib/text.ts";
import { rpcErrorOf } from "./answer.ts";
import { patienceOf } from "./call.ts";
import type { Message } from "./exchange.ts";
import { explain } from "./explain.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { request } from "./request.ts";
import { continuation, needsInput } from "./rounds.ts";

/** A server's result, which is not redacted yet, and the redactor to use on it. */
interface Forwarded {
  result: JsonObject;
  redactor: Redactor;
}

/** Sends on a request that changes nothing. The server's errors are thrown as our own, redacted. */
export async function forward(peer: Peer, { method, params }: Message): Promise<Forwarded | NeedsInput> {
  const { scope, connector } = peer;
  const carried = continuation(scope.client?.round, connector.id);
  const answer = await request(
    peer,
    ({ era }) => ({ method, params: { ...params, ...(era === "modern" && carried) } }),
    {
      ...patienceOf(peer),
      isRead: true,
      signal: scope.client?.signal,
    },
  );
  const redactor = redactorOf(peer);
  if (answer.kind !== "result") {
    const error = answer.unsent ? undefined : rpcErrorOf(answer);
    if (!error) throw new ProtocolError(ProtocolErrorCode.InternalError, `${connector.id}: ${explain(peer, answer)}`);
    const data = error.data === undefined ? undefined : redactor.json(error.data);
    throw new ProtocolError(error.code, clip(redactor.text(error.message), 2000), data);
  }
  if (answer.result.resultType !== "input_required") return { result: answer.result, redactor };
  const scrubbed = mapStrings(answer.result.inputRequests, (text) => redactor.scrub(text));
  const question = needsInput(scope.client, { ...answer.result, inputRequests: scrubbed }, connector.id);
  if (question.status === "input_required") return question;
  const { code = ProtocolErrorCode.InternalError, data } = question.protocolError ?? {};
  throw new ProtocolError(code, question.problem?.message ?? "", data);
}

export function badReply({ id }: Connector, what: string): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InternalError, `${id}: BadReply: The upstream's answer has no ${what}.`);
}
