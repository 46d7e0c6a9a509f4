import { afterAll, beforeAll, beforeEach } from "vitest";
import type { Config, ConnectorConfig } from "../../../src/index.ts";
import { type ConnectOptions, connect, type McpClient, messagesOf } from "../../support/mcp.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { type Era, type Fixture, type RemoteServer, startRemote } from "./server.ts";

export const PAIRINGS = [
  ["modern", "modern"],
  ["modern", "legacy"],
  ["legacy", "modern"],
  ["legacy", "legacy"],
] as const;

export const READ = { annotations: { readOnlyHint: true } };

/** A Worker in front of one server, for every test of a block. Each test gets the first fixture back. */
export function inFrontOf(
  era: Era,
  fixture: Fixture,
  connector: Partial<ConnectorConfig> = {},
  config: Partial<Config> = {},
) {
  const rig = {} as { remote: RemoteServer; worker: TestWorker; connect(options?: ConnectOptions): Promise<McpClient> };
  beforeAll(async () => {
    rig.remote = await startRemote(era, fixture);
    const connectors = [{ id: "up", mcp: rig.remote.url, trustHints: true, ...connector }];
    rig.worker = await startWorker({ config: { ...config, connectors } });
    rig.connect = (options) => connect(rig.worker, options);
  });
  beforeEach(() => rig.remote.reset());
  afterAll(async () => {
    await rig.worker?.close();
    await rig.remote?.close();
  });
  return rig;
}

/** Collects the messages of an event stream as they come. */
export function hear(response: Response): any[] {
  const messages: any[] = [];
  let pending = "";
  const read = async () => {
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream())) {
      const events = (pending + chunk).split("\n\n");
      pending = events.pop()!;
      messages.push(...events.flatMap(messagesOf));
    }
  };
  read().catch(() => {});
  return messages;
}

/** Opens the stream on which a client of either generation gets news. */
export async function listen(client: McpClient, worker: TestWorker, uris: string[] = []) {
  const controller = new AbortController();
  const { signal } = controller;
  const stop = () => controller.abort();
  if (!client.headers["mcp-session-id"]) {
    const notifications = { toolsListChanged: true, promptsListChanged: true, resourceSubscriptions: uris };
    return { heard: hear(await client.send("subscriptions/listen", { notifications }, { signal })), stop };
  }
  const heard = hear(await fetch(`${worker.url}/mcp`, { headers: client.headers, signal }));
  for (const uri of uris) await client.request("resources/subscribe", { uri });
  return { heard, stop };
}
