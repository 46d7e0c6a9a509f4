import type { Done, Failed } from "../../core/outcome.ts";
import { Refusal } from "../../core/refusal.ts";
import { WAS_RENEWED } from "../http.ts";
import { RejectedKey } from "../tokens/client-credentials.ts";
import { type Exchange, exchange } from "./exchange.ts";
import { type Asked, judge } from "./judge.ts";

/**
 * Gives the function that sends a call's request to a URL and judges the reply. The first 401 of the call renews its
 * credential, for that request and for any later page. A read is then sent again, and a write is left for the caller to
 * repeat. For a read, the function throws a `Refusal` when there is no newer credential.
 */
export function renewingSender(asked: Asked, request: Exchange): (url: string) => Promise<Done | Failed> {
  let { credential } = request;
  const send = async (url: string): Promise<Done | Failed> => {
    const sent = { ...request, url, credential };
    const reply = await exchange(sent);
    const outcome = await judge(asked, sent, reply);
    const isRejected = !("lost" in reply) && reply.status === 401 && reply.atHome;
    // A 401 can come with word that some of a write was done. Neither a refusal nor "call again" may replace that.
    if (!isRejected || outcome.status !== "failed" || credential !== request.credential || !credential.renew)
      return outcome;
    const { requestId } = outcome;
    const failure = (text: string): Failed => ({ status: "failed", cause: "api", httpStatus: 401, text, requestId });
    try {
      credential = { ...(await credential.renew()) };
    } catch (error) {
      // This stays a 401, so that what `verify` said of the key is forgotten.
      if (error instanceof RejectedKey) return failure(error.message);
      // A refusal would say that nothing was sent.
      if (error instanceof Refusal && !request.isRead) return failure(error.message);
      throw error;
    }
    request.secrets.push(...credential.secrets);
    return request.isRead ? send(url) : failure(WAS_RENEWED);
  };
  return send;
}
