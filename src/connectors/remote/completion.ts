import {
  type CompleteRequest,
  type CompleteResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { isObject } from "../../lib/json.ts";
import { valueAt } from "../../lib/paths.ts";
import { badReply, forward } from "./forward.ts";
import type { Peer } from "./peer.ts";

/** MCP allows no more in one result. */
const MOST_VALUES = 100;

/** Sends `completion/complete`, and gives the suggestions redacted, or `undefined` if the server offers none. */
export async function complete(
  peer: Peer,
  { ref, argument, context }: CompleteRequest["params"],
): Promise<CompleteResult | undefined> {
  const message = { method: "completion/complete", params: { ref, argument, context } };
  const answer = await forward(peer, message).catch((error: unknown) =>
    error instanceof ProtocolError && error.code === ProtocolErrorCode.MethodNotFound
      ? undefined
      : Promise.reject(error),
  );
  if (!answer || "status" in answer) return undefined;
  const { redactor, result } = answer;
  const { completion } = result;
  if (!isObject(completion) || !Array.isArray(completion.values)) throw badReply(peer.connector, "completion");
  // The values are redacted under the argument's name, so that suggestions for a `password` are masked.
  const named = { [argument.name]: completion.values.slice(0, MOST_VALUES) };
  const redacted = valueAt(redactor.json(named), [argument.name]);
  const values = [redacted].flat().flatMap((value) => (typeof value === "string" ? redactor.text(value) : []));
  const total = Number.isSafeInteger(completion.total) ? (completion.total as number) : undefined;
  const hasMore = completion.hasMore === true || completion.values.length > MOST_VALUES;
  return { completion: { values, total, hasMore } };
}
