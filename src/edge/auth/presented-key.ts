import type { Arrival } from "../http/arrival.ts";
import { HttpError } from "../http/http-error.ts";

/**
 * The caller's key, from the first place that has one: the connector's header, a Bearer token, the path, then the query
 * if the operator allows it.
 */
export function presentedKey({ request, url, deployment }: Arrival, inPath?: string): string | undefined {
  const keyHeader = deployment.callerConnector?.config.keyHeader;
  const own = keyHeader === undefined ? undefined : request.headers.get(keyHeader);
  return (
    (keyHeader?.toLowerCase() === "authorization" ? own?.replace(/^(bearer|token)[ \t]+/i, "") : own)?.trim() ||
    bearerToken(request) ||
    decoded(inPath)?.trim() ||
    (deployment.config.keyInQuery && url.searchParams.get("apikey")?.trim()) ||
    undefined
  );
}

export function bearerToken({ headers }: Request): string | undefined {
  return /^bearer[ \t]+(.+)$/i.exec(headers.get("authorization") ?? "")?.[1]?.trim();
}

function decoded(segment: string | undefined): string | undefined {
  try {
    return segment && decodeURIComponent(segment);
  } catch {
    throw new HttpError(400, "The key in the path is not properly percent-encoded.");
  }
}
