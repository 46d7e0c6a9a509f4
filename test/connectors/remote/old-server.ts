import type { Fixture } from "./server.ts";

/** A server of the 2024-11-05 transport, which answers a POST with `status`. With 200, a POST opens its stream too. */
export const oldTransport =
  (status: number): Required<Fixture>["intercept"] =>
  ({ method }, response) => {
    if (method !== "GET" && status !== 200) return { status, body: "Cannot POST" };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(": ping\r\n\r\nevent: endpoint\r\ndata: /messages?sessionId=1\r\n\r\n");
    return undefined;
  };
