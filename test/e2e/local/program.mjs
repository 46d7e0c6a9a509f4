// An older MCP server on stdio, written by hand so that it can misbehave. Its first argument chooses how it starts, and
// it notes what happens to it in the file that JOURNAL names.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const [, , mode, ...args] = process.argv;
const note = (text) => process.env.JOURNAL && appendFileSync(process.env.JOURNAL, `${text}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const said = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const never = new Promise(() => {});
const asked = new Map();
const children = [];

note(`start ${mode}`);
if (mode === "broken" || existsSync(`${process.env.JOURNAL}.refuse`)) {
  console.error(`cannot log in with ${process.env.SERVICE_KEY}`);
  throw new Error("the database is missing");
}
if (mode === "deaf" || mode === "stubborn") {
  process.on("SIGTERM", () => {}).stdout.on("error", () => {});
  setTimeout(() => {}, 120_000);
}
const deaf = ["-e", "process.on('SIGTERM', () => {}); setTimeout(() => {}, 120_000)"];
const daemon = (env) => spawn(process.execPath, deaf, { detached: true, stdio: "ignore", env }).pid;
if (mode === "deaf") children.push(daemon());
if (mode === "parent") children.push(daemon({}));
if (mode === "stubborn") {
  for (const detached of [false, true]) children.push(spawn(process.execPath, deaf, { detached, stdio: "ignore" }).pid);
}

const tools = {
  get_self: () => said({ pid: process.pid, parent: process.ppid, children, args, cwd: process.cwd() }),
  get_names: () => said(Object.keys(process.env)),
  get_variable({ name }) {
    console.error(`it is ${process.env[name]}`);
    return said(`it is ${process.env[name]}`);
  },
  get_junk() {
    process.stdout.write(`Debug: hello\n{"level":30}\n{broken\n${"x".repeat(11_000_000)}\r\nLoading... `);
    process.stderr.write("noise\n".repeat(50_000));
    return said("clean");
  },
  get_huge: () => said("x".repeat(11_000_000)),
  get_line: (_args, { line }) => ({ ...said(line), structuredContent: { id: JSON.rawJSON("9007199254740993") } }),
  async get_slowly(_args, { meta }) {
    for (let progress = 1; progress <= 6; progress++) {
      send({ method: "notifications/progress", params: { progressToken: meta.progressToken, progress } });
      await new Promise((wake) => setTimeout(wake, 300));
    }
    return said("done");
  },
  get_answer({ wait }) {
    const params = { message: "Who?", requestedSchema: { type: "object", properties: {} } };
    if (wait) return note("waiting") ?? never;
    send({ id: "question", method: "elicitation/create", params });
    return new Promise((resolve) => asked.set("question", ({ result, error }) => resolve(said(result ?? error))));
  },
  hang: () => note("hanging") ?? never,
  pay_and_die() {
    note("paid");
    if (mode === "parent") note(daemon());
    console.error("out of memory");
    process.exit(3);
  },
};

function list({ cursor = "0" }) {
  const [at, names] = [Number(cursor), Object.keys(tools)];
  const page = names.slice(at, at + 4).map((name) => ({
    name,
    inputSchema: { type: "object", properties: { name: { type: "string" }, id: { type: "integer" }, wait: {} } },
    annotations: { readOnlyHint: name.startsWith("get_") },
  }));
  return { tools: page, nextCursor: at + 4 < names.length ? String(at + 4) : undefined };
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const message = JSON.parse(line);
  const { id, method, params = {} } = message;
  if (!method) return asked.get(id)?.(message);
  if (method === "notifications/cancelled") return note("cancelled");
  if (id === undefined) return;
  if (method === "initialize") {
    const serverInfo = { name: "program", version: "1" };
    return send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } });
  }
  if (method === "tools/list") return send({ id, result: list(params) });
  if (method === "tools/call")
    return send({ id, result: await tools[params.name](params.arguments, { line, meta: params._meta }) });
  if (mode === "touchy") process.exit(1);
  if (mode !== "silent") send({ id, error: { code: -32601, message: "Method not found" } });
});
