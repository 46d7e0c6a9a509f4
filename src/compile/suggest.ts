import type { ConnectorConfig } from "../core/config/types.ts";
import type { ApiOperation } from "./openapi/operations.ts";
import type { Replies } from "./openapi/replies.ts";

/** What the path of a "who am I" operation looks like, most telling first. */
const WHO_AM_I = [/\/(?:me|whoami|self|myself|userinfo|current[-_]?user|auth\.test)$/i, /\/(?:user|account|profile)$/i];
const ACCOUNT_ID = /^(?:(?:data|result|user|account)\.)?(?:id|uuid|sub|(?:user|account)_?id)$/i;

/** The operation most likely to say whose key this is, for a person to confirm. */
export function suggestVerify(operations: ApiOperation[], replies: Replies): ConnectorConfig["verify"] {
  const candidates = operations
    .filter(({ method, key }) => method === "GET" && !/[{?#]/.test(key))
    .filter(({ parameters }) => parameters.every(({ required, name }) => !required || /token|auth/i.test(String(name))))
    .sort((a, b) => a.key.length - b.key.length);
  const [best] = WHO_AM_I.flatMap((pattern) => candidates.filter(({ key }) => pattern.test(key.replace(/\/$/, ""))));
  if (!best) return undefined;
  const [tenant] = replies
    .fields(best)
    .filter((field) => ACCOUNT_ID.test(field))
    .sort((a, b) => a.length - b.length);
  return { route: best.route, ...(tenant && { tenant }) };
}
