import type { Failed } from "../../core/outcome.ts";
import type { JsonObject } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { isEmpty, isIdName, isRecord, type Sent, signsOf } from "./signs.ts";

const PAYLOAD = /^(?:data|results?|items)$/;
const EXPLAINS = /^(?:message|msg|reason|details?|description)$/;
/** Fields that an error has, and that are no sign that anything was done. */
const OF_AN_ERROR =
  /^(?:(?:user)?error.*|status(?:code)?|state|result|outcome|code|type|title|meta|extensions|jsonrpc|timestamp|path|warnings?|(?:request|trace|correlation)id)$/;

/** How a write ended, when the object that it was answered with says that it did not succeed. */
export function statusOfEnvelope(reply: JsonObject, sent: Sent): Failed["status"] | undefined {
  const { flag, error, isFailedState } = signsOf(reply, sent);
  if (flag !== false && !error && !(isFailedState && !flag)) return undefined;
  const names = Object.keys(reply).filter((name) => !isEmpty(reply[name]));
  const isExplained = error !== undefined || names.some((name) => EXPLAINS.test(foldName(name)));
  // An upstream that gave up waiting for its own backend does not know what that did.
  const timedOut = /time[d_ -]*out/i.test(JSON.stringify([error, reply.message, reply.code]));
  const failed = timedOut ? "unknown" : "failed";
  if (flag === false) {
    if (!isRecord(reply) || isExplained) return failed;
    return sent.isShownBy(reply) ? undefined : "unknown";
  }
  if (sent.isShownBy(reply)) return undefined;
  const others = names.filter((name) => {
    const folded = foldName(name);
    return !EXPLAINS.test(folded) && !OF_AN_ERROR.test(folded) && !isIdName(name);
  });
  if (isRecord(reply)) return error && others.length === 0 && !reply.status && !reply.state ? "unknown" : undefined;
  if (flag) return Array.isArray(error) ? "partial" : undefined;
  if (isFailedState) return failed;
  if (others.some((name) => PAYLOAD.test(foldName(name)))) return "partial";
  // Fewer errors than items may each be about one item, while the rest went through.
  const mayBeOfItems = Array.isArray(error) && error.length < sent.items && !Object.hasOwn(reply, "data");
  return others.length > 0 || mayBeOfItems ? "unknown" : failed;
}
