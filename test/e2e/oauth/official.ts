import * as sdk2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { MODERN } from "../../support/mcp.ts";
import type { SDKS } from "../../support/official.ts";

/** What an application gives either SDK: somewhere to keep things, and a way to open a browser. */
export function memoryProvider<Metadata extends { redirect_uris: string[] }>(
  clientMetadata: Metadata,
  clientMetadataUrl?: string,
) {
  const kept: Record<string, any> = {};
  return {
    kept,
    clientMetadataUrl,
    redirectUrl: clientMetadata.redirect_uris[0]!,
    clientMetadata,
    state: () => "from-the-app",
    clientInformation: () => kept.client,
    saveClientInformation: (client: unknown) => void Object.assign(kept, { client }),
    tokens: () => kept.tokens,
    saveTokens: (tokens: unknown) => void Object.assign(kept, { tokens }),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier: string) => void Object.assign(kept, { verifier }),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery: unknown) => void Object.assign(kept, { discovery }),
    redirectToAuthorization: (url: URL) => void Object.assign(kept, { opened: url.href }),
    invalidateCredentials: () => void Object.assign(kept, { tokens: undefined }),
  };
}

export function officialClient(
  sdk: (typeof SDKS)[number],
  worker: { url: string },
  authProvider: ReturnType<typeof memoryProvider>,
): { client: any; transport: any } {
  const [info, url] = [{ name: "test", version: "1" }, new URL(`${worker.url}/mcp`)];
  if (sdk === "SDK 1")
    return { client: new Client(info), transport: new StreamableHTTPClientTransport(url, { authProvider }) };
  return {
    client: new sdk2.Client(info, { versionNegotiation: { mode: { pin: MODERN } } }),
    transport: new sdk2.StreamableHTTPClientTransport(url, { authProvider }),
  };
}
