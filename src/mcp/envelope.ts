import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  isSpecType,
  LOG_LEVEL_META_KEY,
  PROTOCOL_VERSION_META_KEY,
} from "@modelcontextprotocol/server";
import { isObject } from "../lib/json.ts";

// The envelope is the part of `_meta` in which each 2026 request says what an older client says once, in `initialize`.

export const MODERN_REVISION = "2026-07-28";

/** A request's `params._meta`, with the envelope in it. */
export type Meta = Record<string, unknown>;

export function hasValidEnvelope(meta: Meta): boolean {
  const { [CLIENT_INFO_META_KEY]: clientInfo, [LOG_LEVEL_META_KEY]: logLevel } = meta;
  return (
    meta[PROTOCOL_VERSION_META_KEY] === MODERN_REVISION &&
    isSpecType.ClientCapabilities(meta[CLIENT_CAPABILITIES_META_KEY]) &&
    (clientInfo === undefined || isSpecType.Implementation(clientInfo)) &&
    (logLevel === undefined || isSpecType.LoggingLevel(logLevel))
  );
}

/** The capabilities that an envelope declares. No call runs until they have been checked, here or by the SDK. */
export function capabilitiesIn(meta: Meta): ClientCapabilities {
  const declared = meta[CLIENT_CAPABILITIES_META_KEY];
  return isObject(declared) ? declared : {};
}
