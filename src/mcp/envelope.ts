import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  isSpecType,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
} from "@modelcontextprotocol/server";
import { BoundedMap } from "../lib/bounded-map.ts";
import { isObject } from "../lib/json.ts";

// The envelope is the part of `_meta` in which each 2026 request says what an older client says once, in `initialize`.

export const MODERN_REVISION = "2026-07-28";

/** A request's `params._meta`, with the envelope in it. */
export type Meta = Record<string, unknown>;

/** A client sends the same envelope with every call, and checking it is slow. */
const valid = new BoundedMap<string, true>(200);
const LONGEST_REMEMBERED = 2000;

export function hasValidEnvelope(meta: Meta): boolean {
  if (meta[PROTOCOL_VERSION_META_KEY] !== MODERN_REVISION) return false;
  const {
    [CLIENT_CAPABILITIES_META_KEY]: capabilities,
    [CLIENT_INFO_META_KEY]: clientInfo,
    [LOG_LEVEL_META_KEY]: logLevel,
  } = meta;
  const text = JSON.stringify({ capabilities, clientInfo, logLevel });
  if (valid.has(text)) return true;
  const isValid =
    isSpecType.ClientCapabilities(capabilities) &&
    (clientInfo === undefined || isSpecType.Implementation(clientInfo)) &&
    (logLevel === undefined || isSpecType.LoggingLevel(logLevel));
  if (isValid && text.length <= LONGEST_REMEMBERED) valid.set(text, true);
  return isValid;
}

/** The capabilities that an envelope declares. No call runs until they have been checked, here or by the SDK. */
export function capabilitiesIn(meta: Meta): ClientCapabilities {
  const declared = meta[CLIENT_CAPABILITIES_META_KEY];
  return isObject(declared) ? declared : {};
}
