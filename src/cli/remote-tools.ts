import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { type Credential, credentialOfKey, NO_CREDENTIAL } from "../connectors/credential.ts";
import {
  CookieJar,
  mayBeOldTransport,
  OLD_TRANSPORT,
  opensOldStream,
  vetItems,
  withCredential,
} from "../connectors/remote/index.ts";
import { type Outgoing, signed } from "../connectors/sign.ts";
import { serverUrlOf } from "../core/config/local.ts";
import type { Auth, ConnectorConfig } from "../core/config/types.ts";
import type { Env } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { SecretNames } from "../lib/redaction/names.ts";
import { Redactor } from "../lib/redaction/redactor.ts";
import { manifest } from "./package.ts";

const TIMEOUT_MS = 10_000;
const MOST_PAGES = 200;

export type RemoteListing =
  | {
      /**
       * The tools as the server lists them, vetted and redacted as in the Worker. Those that the config hides, and
       * those of widgets, are among them.
       */
      items: JsonObject[];
      /** A sentence on each tool that is malformed. */
      skipped: string[];
    }
  | { problem: string; wantsKey: boolean; isOldTransport?: boolean };

type Send = (to: string | URL, init: RequestInit) => Promise<Response>;

/**
 * Asks a remote server for its tools, for the command line to show. The Worker does not use this list: it asks with
 * each caller's own key. `others` are more secrets to mask.
 */
export async function listRemote(
  connector: ConnectorConfig,
  auth: Auth,
  key?: string,
  others: string[] = [],
): Promise<RemoteListing> {
  if (connector.binding) return { problem: `only a Worker can use the binding ${connector.binding}`, wantsKey: false };
  const target = { env: process.env as unknown as Env, config: { ...connector, baseUrlEnv: undefined }, auth };
  const credential =
    key === undefined
      ? NO_CREDENTIAL
      : await credentialOfKey(target, key).catch((error: unknown) =>
          error instanceof Refusal ? error : Promise.reject(error),
        );
  if (credential instanceof Refusal)
    return { problem: credential.message.replace(/\.$/, ""), wantsKey: credential.code === "credential_required" };
  const url = new URL(connector.baseUrl ?? serverUrlOf(connector) ?? "");
  const secrets = [...credential.secrets, ...others];
  const send = senderFor(connector, credential, secrets);
  let last: { to: string | URL; status: number; text: string } | undefined;
  let isOldTransport = false;
  const transport = new StreamableHTTPClientTransport(url, {
    async fetch(input, init = {}) {
      // The SDK opens a GET stream after the handshake, which a list does not need.
      if (init.method === "GET" && !new Headers(init.headers).has("last-event-id"))
        return new Response(null, { status: 405 });
      const response = await send(input, init);
      if (init.method !== "POST") return response;
      last = { to: input, status: response.status, text: response.ok ? "" : await response.clone().text() };
      // Some older servers open their stream whatever the method, and would never answer on it.
      const stop = (isOld: boolean): Promise<void> | undefined => {
        isOldTransport ||= isOld;
        return isOld ? transport.close() : undefined;
      };
      if (response.ok) opensOldStream(response.clone()).then(stop, () => {});
      return response;
    },
  });
  const client = new Client({ name: "toolweir", version: manifest.version }, { versionNegotiation: { mode: "auto" } });
  try {
    await client.connect(transport, { timeout: TIMEOUT_MS });
    const listed = await readTools(client, transport);
    const { redact = [], unmask = [], personalData } = connector;
    const redactor = new Redactor(new SecretNames(redact, unmask), personalData);
    redactor.know(...secrets);
    return vetItems("tools", listed, redactor);
  } catch {
    const { to = url, status, text = "" } = last ?? {};
    if (status !== undefined && mayBeOldTransport(status, text)) {
      const init = { headers: { accept: "text/event-stream" }, signal: AbortSignal.timeout(TIMEOUT_MS) };
      // A redirect could carry the key to another origin, so this asks where the POST ended up, and follows none.
      isOldTransport = await send(to, { ...init, method: "GET", redirect: "manual" })
        .then(opensOldStream)
        .catch(() => false);
    }
    if (isOldTransport) return { problem: `${url.origin} ${OLD_TRANSPORT}`, wantsKey: false, isOldTransport };
    // The error's own text is left out, because it may quote a reply that echoes the key.
    const answer = status === undefined ? "could not be reached" : `answered ${status} and listed no tools`;
    return { problem: `${url.origin} ${answer}`, wantsKey: status === 401 || status === 403 };
  } finally {
    const timer = setTimeout(() => void transport.close(), TIMEOUT_MS);
    await transport.terminateSession().catch(() => {});
    clearTimeout(timer);
    await client.close();
  }
}

/** Sends with the connector's headers, the credential, the server's cookies and any signature. */
function senderFor(connector: ConnectorConfig, credential: Credential, secrets: string[]): Send {
  const jar = new CookieJar();
  return async (to, init) => {
    const url = new URL(to);
    for (const { name, value } of credential.query ?? []) url.searchParams.set(name, value);
    const headers = withCredential(connector.headers ?? {}, credential);
    for (const [name, value] of new Headers(init.headers)) headers.set(name, value);
    jar.addTo(headers, url.href, secrets);
    const plain = { ...init, url: url.href, headers: Object.fromEntries(headers) } as Outgoing;
    const { url: signedUrl, ...request } = await signed(connector, plain, { key: credential.key, secrets });
    const response = await fetch(signedUrl, { ...init, ...request } as RequestInit);
    jar.take(response.headers, secrets);
    return response;
  };
}

async function readTools(client: Client, transport: StreamableHTTPClientTransport): Promise<Json[]> {
  const listed: Json[] = [];
  // The SDK would reject a whole page for one odd tool, so the tools are taken out before it sees the page.
  const { onmessage } = transport;
  transport.onmessage = (message) => {
    if (!("result" in message) || !Array.isArray(message.result.tools)) return onmessage?.(message);
    const { tools, nextCursor } = message.result;
    for (const tool of tools) listed.push(tool);
    const page = { resultType: "complete", tools: [], ttlMs: 0, cacheScope: "private" };
    onmessage?.({ ...message, result: typeof nextCursor === "string" ? { ...page, nextCursor } : page });
  };
  const cursors = new Set<string>();
  for (let params = {}; cursors.size < MOST_PAGES; ) {
    const { nextCursor } = await client.request({ method: "tools/list", params }, { timeout: TIMEOUT_MS });
    if (nextCursor === undefined || cursors.has(nextCursor)) break;
    cursors.add(nextCursor);
    params = { cursor: nextCursor };
  }
  return listed;
}
