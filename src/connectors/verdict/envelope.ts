import type { Failed } from "../../core/outcome.ts";
import type { JsonObject } from "../../lib/json.ts";
import { foldName } from "../../lib/paths.ts";
import { isEmpty, isIdName, isRecord, leavesDoubt, type Sent, signsOf } from "./signs.ts";

const PAYLOAD = /^(?:data|results?|items)$/;
const EXPLAINS = /^(?:message|msg|reason|details?|description)$/;
/** Fields that an error has, and that are no sign that anything was done. */
const OF_AN_ERROR =
  /^(?:.*error.*|err.*|fault|time|status(?:code)?|state|result|outcome|code|type|title|meta|extensions|jsonrpc|timestamp|path|warnings?|(?:request|trace|correlation)id)$/;

/** How a write ended, when the object that it was answered with says that it did not succeed. */
export function statusOfEnvelope(reply: JsonObject, sent: Sent): Failed["status"] | undefined {
  const { flag, error, isFailedState, httpStatus } = signsOf(reply, sent);
  const saysFailed = (isFailedState || httpStatus !== undefined) && !flag;
  if (flag !== false && !error && !saysFailed) return undefined;
  const names = Object.keys(reply).filter((name) => !isEmpty(reply[name]));
  const isExplained = error !== undefined || names.some((name) => EXPLAINS.test(foldName(name)));
  const isInDoubt = (httpStatus ?? 0) >= 500 || leavesDoubt(JSON.stringify([error, reply.message, reply.code]));
  const failed = isInDoubt ? "unknown" : "failed";
  const others = names.filter(
    (name) => !EXPLAINS.test(foldName(name)) && !OF_AN_ERROR.test(foldName(name)) && !isIdName(name),
  );
  const hasList = others.some((name) => Array.isArray(reply[name]));
  if (sent.isShownBy(reply) && (flag !== false || (isRecord(reply) && !error && !reply.message))) return undefined;
  if (flag === false) {
    // Beside a batch's refusal, a list of another name may be of the items that went through.
    const isSure = (!isRecord(reply) || isExplained) && !(hasList && sent.items > 1);
    return isSure ? failed : "unknown";
  }
  if (isRecord(reply)) return error && others.length === 0 && !reply.status && !reply.state ? "unknown" : undefined;
  if (flag) return Array.isArray(error) ? "partial" : undefined;
  if (saysFailed) return failed;
  if (hasList || others.some((name) => PAYLOAD.test(foldName(name)))) return "partial";
  // Fewer errors than items may each be about one item, while the rest went through.
  const mayBeOfItems = Array.isArray(error) && error.length < sent.items && !Object.hasOwn(reply, "data");
  return others.length > 0 || mayBeOfItems ? "unknown" : failed;
}
