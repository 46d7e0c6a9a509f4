import { Client, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import { credentialOfKey, NO_CREDENTIAL } from "../connectors/credential.ts";
import { servedAs } from "../connectors/remote/index.ts";
import { type Outgoing, signed } from "../connectors/sign.ts";
import type { Auth, ConnectorConfig, Effect } from "../core/config/types.ts";
import type { Env } from "../core/env.ts";
import { Refusal } from "../core/refusal.ts";
import { manifest } from "./package.ts";

const TIMEOUT_MS = 10_000;

export interface ServedTool {
  /** The tool under the name that callers will see. */
  tool: Tool;
  remoteName: string;
  effect: Effect;
}

export type ServedTools = { tools: ServedTool[] } | { problem: string; wantsKey: boolean };

/**
 * Asks a remote server for its tools, for the command line to show. The Worker does not use this list: it asks with
 * each caller's own key.
 */
export async function listRemote(connector: ConnectorConfig, auth: Auth, key?: string): Promise<ServedTools> {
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
  const { headers, query = [] } = credential;
  const url = new URL(connector.baseUrl ?? connector.mcp ?? "");
  for (const { name, value } of query) url.searchParams.set(name, value);
  let status: number | undefined;
  const transport = new StreamableHTTPClientTransport(url, {
    requestInit: { headers: { ...connector.headers, ...headers } },
    async fetch(input, init) {
      const plain = {
        ...init,
        url: String(input),
        headers: Object.fromEntries(new Headers(init?.headers)),
      } as Outgoing;
      const { url: signedUrl, ...request } = await signed(connector, plain, { key: credential.key, secrets: [] });
      const response = await fetch(signedUrl, { ...init, ...request } as RequestInit);
      if (init?.method === "POST") status = response.status;
      return response;
    },
  });
  const client = new Client({ name: "toolweir", version: manifest.version }, { versionNegotiation: { mode: "auto" } });
  try {
    await client.connect(transport, { timeout: TIMEOUT_MS });
    const { tools } = await client.listTools(undefined, { timeout: TIMEOUT_MS });
    await transport.terminateSession().catch(() => {});
    return { tools: tools.flatMap((tool) => asServed(tool, connector)) };
  } catch {
    // The error's own text is left out, because it may quote a reply that echoes the key.
    const answer = status === undefined ? "could not be reached" : `answered ${status} and listed no tools`;
    return { problem: `${url.origin} ${answer}`, wantsKey: status === 401 || status === 403 };
  } finally {
    await client.close();
  }
}

function asServed(tool: Tool, connector: ConnectorConfig): ServedTool[] {
  const served = servedAs(connector, tool);
  return served ? [{ tool: { ...tool, name: served.name }, remoteName: tool.name, effect: served.effect }] : [];
}
