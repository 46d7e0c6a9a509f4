// A server on the official SDK that speaks 2026-07-28 alone.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const note = (text) => appendFileSync(process.env.JOURNAL, `${text}\n`);

function create() {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "hello" }] }));
  server.registerTool("grow", {}, () => {
    server.registerTool("grown", {}, () => ({ content: [] }));
    return { content: [] };
  });
  server.registerTool("hang", {}, ({ mcpReq }) => {
    note("hanging");
    return new Promise(() => mcpReq.signal.addEventListener("abort", () => note("cancelled")));
  });
  return server;
}

serveStdio(create, { legacy: "reject" });
