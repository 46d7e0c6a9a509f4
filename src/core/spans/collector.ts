import { type Env, variable } from "../env.ts";
import { log } from "../log.ts";

/** Where spans go. */
export interface Collector {
  url: string;
  headers: Record<string, string>;
}

const ENDPOINT = "OTEL_EXPORTER_OTLP_ENDPOINT";
const HEADERS = "OTEL_EXPORTER_OTLP_HEADERS";
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** The runtime would quote any other value in the log, and these values are usually keys. */
const HEADER_VALUE = /^[\t -~]*$/;

/** The settings as last read, so that an isolate parses them, and complains of them, only once. */
let known: { endpoint: string; list: string; collector: Collector | undefined } | undefined;

/** The collector that the operator has set. There is none when a setting is wrong, and the log then says which. */
export function collectorOf(env: Env): Collector | undefined {
  const endpoint = variable(env, ENDPOINT);
  if (endpoint === undefined) return undefined;
  const list = variable(env, HEADERS) ?? "";
  if (known?.endpoint !== endpoint || known.list !== list) {
    const [url, headers] = [tracesUrl(endpoint), headersIn(list)];
    known = { endpoint, list, collector: url && headers ? { url, headers } : undefined };
  }
  return known.collector;
}

/**
 * The endpoint is the base of every signal's URL, so `v1/traces` is added whatever its path ends in.
 *
 * @see https://opentelemetry.io/docs/languages/sdk-configuration/otlp-exporter/
 */
function tracesUrl(endpoint: string): string | undefined {
  const url = URL.parse(endpoint);
  if (!url || !/^https?:$/.test(url.protocol)) return reject(`${ENDPOINT} is not an http or https URL.`);
  if (url.username || url.password) return reject(`${ENDPOINT} holds a user name or password. Put it in ${HEADERS}.`);
  url.pathname = url.pathname.replace(/\/?$/, "/v1/traces");
  return url.href;
}

/** Reads `name=value,name=value`, which is percent-encoded as W3C Baggage is. A value may hold `=`, as Base64 does. */
function headersIn(list: string): Record<string, string> | undefined {
  const headers: Record<string, string> = {};
  for (const [index, entry] of list.split(",").entries()) {
    if (entry.trim() === "") continue;
    const [name = "", value] = entry.split(/=(.*)/s, 2).map(decoded);
    if (!HEADER_NAME.test(name) || value === undefined || !HEADER_VALUE.test(value)) {
      return reject(`Entry ${index + 1} of ${HEADERS} is not name=value, with a value of percent-encoded ASCII.`);
    }
    headers[name.toLowerCase()] = value;
  }
  return headers;
}

function decoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text.trim());
  } catch {
    return undefined;
  }
}

/** No part of a setting is quoted, because a key may be anywhere in a malformed one. */
function reject(problem: string): undefined {
  log("warning", { message: `${problem} No spans are exported.` });
}
