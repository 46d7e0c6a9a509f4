import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { type Called, called } from "./mcp.ts";

export const SDKS = ["SDK 1", "SDK 2"] as const;

interface OfficialOptions {
  headers?: Record<string, string>;
  /** Declares the elicitation capability, and answers its requests. */
  elicit?: (params: any) => any;
}

/** One of the two official clients: SDK 1 with a session, or SDK 2 on 2026-07-28. */
export async function connectOfficial(sdk: (typeof SDKS)[number], url: string, options: OfficialOptions = {}) {
  const { headers, elicit } = options;
  const info = { name: "test", version: "1" };
  const capabilities = elicit ? { elicitation: { form: {} } } : {};
  let client: any;
  if (sdk === "SDK 1") {
    client = new OlderClient(info, { capabilities });
    if (elicit) client.setRequestHandler(ElicitRequestSchema, (request: any) => elicit(request.params));
    await client.connect(new OlderTransport(new URL(url), { requestInit: { headers } }));
  } else {
    client = new Client(info, { capabilities, versionNegotiation: { mode: { pin: "2026-07-28" } } });
    if (elicit) client.setRequestHandler("elicitation/create", (request: any) => elicit(request.params));
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  }
  return {
    client,
    call: async (name: string, args: object = {}): Promise<Called> =>
      called(await client.callTool({ name, arguments: args })),
    close: (): Promise<void> => client.close(),
  };
}
