import type { JsonObject } from "../../lib/json.ts";

/** Where a new record is, or where to ask how an accepted write is getting on. Few descriptions declare these. */
const ALWAYS_SHOWN = ["Location", "Operation-Location", "Azure-AsyncOperation"];
/** These are about the connection or the browser, and say nothing of the data. The paging note covers Link. */
const NEVER_SHOWN =
  /^(?:set-cookie2?|link|date|vary|server|connection|cache-control|transfer-encoding|content-(?:type|length|encoding)|access-control-.*)$/i;
const LONGEST = 4000;

/** The headers of a successful reply that the model may need next, not yet redacted. */
export function shownHeaders(headers: Headers, declared: string[] = []): JsonObject | undefined {
  const shown = new Map<string, [string, string]>();
  for (const name of [...ALWAYS_SHOWN, ...declared]) {
    const value = headers.get(name);
    if (value && !NEVER_SHOWN.test(name))
      shown.set(name.toLowerCase(), [name, value.length > LONGEST ? "(too long to show)" : value]);
  }
  return shown.size > 0 ? Object.fromEntries(shown.values()) : undefined;
}
