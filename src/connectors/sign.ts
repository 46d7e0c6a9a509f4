import type { ConnectorConfig } from "../core/config/types.ts";
import { Refusal } from "../core/refusal.ts";

/** A request as `fetch` takes it. */
export interface Outgoing {
  url: string;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** What a signature looks like, in hex or Base64, among the other parts of a header, a path or a body. */
const RANDOM_RUN = /[\w+/-]{20,}={0,2}/g;
const SHORTEST_SECRET = 8;
/** Signing schemes add these too. They are no secrets, and the same text may be data in the reply. */
const PLAIN_HEADERS = ["host", "date", "accept", "content-type", "content-length"];
const TIMESTAMP = /^(?:\d{10}(?:\d{3}|\.\d+)?|\d{4}-?\d\d-?\d\d(?:T[\d:.+-]+Z?)?)$/;

/**
 * Gives the request that the connector's `sign` hook makes of this one, and adds what the hook added to `secrets`. It
 * throws a `Refusal` when the hook fails, or is still at work when `signal` aborts. Nothing has been sent by then.
 */
export async function signed(
  { id, sign }: Pick<ConnectorConfig, "id" | "sign">,
  request: Outgoing,
  { key = "", secrets, signal }: { key?: string; secrets: string[]; signal?: AbortSignal | null },
): Promise<Outgoing> {
  if (!sign) return request;
  const refusal = (what: string): Refusal =>
    new Refusal("unavailable", `The sign hook of ${id} ${what}, so the request was not sent.`);
  const work = async (): Promise<Outgoing | undefined> => {
    const { url, ...init } = request;
    const given: unknown = await sign(new Request(url, init as RequestInit), key);
    if (!(given instanceof Request)) return undefined;
    // The body is read here, so that one which the hook has used up fails now and not in the middle of sending.
    const body = given.body ? new Uint8Array(await given.arrayBuffer()) : undefined;
    return { url: given.url, method: given.method, headers: Object.fromEntries(given.headers), body };
  };
  const { promise: late, reject } = Promise.withResolvers<never>();
  const giveUp = (): void => reject(refusal("did not finish in time"));
  if (signal?.aborted) giveUp();
  signal?.addEventListener("abort", giveUp);
  // The error's message is left out, because it may quote the key in a form that we do not know.
  const failed = (error: unknown): never => {
    throw refusal(error instanceof Error && /^\w{1,40}$/.test(error.name) ? `threw (${error.name})` : "threw");
  };
  const result = await Promise.race([late, work().catch(failed)]).finally(() =>
    signal?.removeEventListener("abort", giveUp),
  );
  if (!result) throw refusal("did not return a Request");
  if (new URL(result.url).origin !== new URL(request.url).origin) throw refusal("changed the origin");
  for (const added of addedTo(request, result)) if (!secrets.includes(added)) secrets.push(added);
  return result;
}

function addedTo(before: Outgoing, after: Outgoing): string[] {
  const [from, to] = [new URL(before.url), new URL(after.url)];
  const known = new Set([...Object.values(before.headers), ...from.searchParams.values()]);
  const headers = Object.entries(after.headers).flatMap(([name, value]) => (PLAIN_HEADERS.includes(name) ? [] : value));
  const values = [...headers, ...to.searchParams.values()].filter((value) => !known.has(value));
  const [was, is] = [`${from.pathname}\n${textOf(before)}`, `${to.pathname}\n${textOf(after)}`];
  const runsIn = (text: string): string[] => text.match(RANDOM_RUN) ?? [];
  const oldRuns = new Set(was === is ? [] : runsIn(was));
  const elsewhere = was === is ? [] : runsIn(is).filter((run) => !oldRuns.has(run));
  return [...values, ...values.flatMap(runsIn), ...elsewhere].filter(
    (value) => value.length >= SHORTEST_SECRET && !TIMESTAMP.test(value),
  );
}

/** A form's values are unescaped, since that is how an upstream would echo them. */
function textOf({ body, headers }: Outgoing): string {
  const text = typeof body === "string" ? body : new TextDecoder().decode(body);
  const isForm = headers["content-type"]?.includes("x-www-form-urlencoded");
  return isForm ? [...new URLSearchParams(text).values()].join("\n") : text;
}
