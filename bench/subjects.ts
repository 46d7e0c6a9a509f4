import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ENGINE_FILE } from "../src/compile/index.ts";
import { TOOLWEIR_OBJECTS } from "../test/support/workerd.ts";
import { bundle, guardedProject } from "./bundle.ts";
import {
  type Call,
  largeRead,
  peerRead,
  proxiedRead,
  read,
  readingScript,
  remoteRead,
  scriptedWrite,
  secretWrite,
  twinWrite,
  write,
} from "./calls.ts";
import type { Protocol } from "./client.ts";
import { startConverter } from "./converter.ts";
import { type Server, startWorkerd, type WorkerOptions, type WorkerServer } from "./workerd.ts";

export interface Subject {
  protocol: Protocol;
  call: Call;
  /** How many calls to make before any is timed. Such a subject takes minutes, and runs only when it is named. */
  prefill?: number;
  /** It takes turns in a second group, because workerd evicts an object that waits ten seconds for its turn. */
  isApart?: boolean;
  start(upstream: string, options?: Partial<WorkerOptions>): Promise<Server | WorkerServer>;
}

export async function startToolweir(
  upstream: string,
  {
    tools = 100,
    entry = "toolweir.js",
    settings,
    ...options
  }: Partial<WorkerOptions> & { tools?: number; entry?: string; settings?: object },
): Promise<WorkerServer> {
  const project = await guardedProject(tools, upstream, settings);
  const engine = existsSync(join(project, ENGINE_FILE)) ? readFileSync(join(project, ENGINE_FILE)) : undefined;
  return startWorkerd({
    script: await bundle(entry, project, options.inspect),
    engine,
    upstream,
    objects: TOOLWEIR_OBJECTS,
    ...options,
  });
}

function toolweir(protocol: Protocol, call: Call, tools = 100): Subject {
  return { protocol, call, start: (upstream, options) => startToolweir(upstream, { tools, ...options }) };
}

function scripted(call: Call): Subject {
  return {
    protocol: "modern",
    call,
    isApart: true,
    start: (upstream, options) => startToolweir(upstream, { settings: { scripts: true }, ...options }),
  };
}

const startRemote: Subject["start"] = (upstream, options) => {
  const connectors = [{ id: "remote", mcp: `${upstream}/mcp`, trustHints: true, redact: ["email"] }];
  return startToolweir(upstream, { settings: { connectors }, ...options });
};

function peer(entry: string, objects?: Record<string, string>): Subject["start"] {
  return async (upstream, options) =>
    startWorkerd({ script: await bundle(entry, undefined, options?.inspect), upstream, objects, ...options });
}

export const SUBJECTS: Record<string, Subject> = {
  floor: { protocol: "plain", call: proxiedRead, start: peer("floor.js") },
  sdk: { protocol: "modern", call: peerRead, start: peer("sdk.js") },
  read: toolweir("modern", read),
  "read-older": toolweir("older", read),
  write: toolweir("modern", write),
  "write-older": toolweir("older", write),
  "write-secret": toolweir("modern", secretWrite),
  remote: { protocol: "modern", call: remoteRead, start: startRemote, isApart: true },
  "script-read": scripted(readingScript),
  "script-1-write": scripted(scriptedWrite),
  "twin-400": { ...toolweir("modern", twinWrite(400)), prefill: 400 },
  "twin-100000": { ...toolweir("modern", twinWrite(Infinity)), prefill: 100_000 },
  "read-10": toolweir("modern", read, 10),
  "read-10000": toolweir("modern", read, 10_000),
  "reply-500kb": toolweir("modern", largeRead(500)),
  "reply-5mb": toolweir("modern", largeRead(5000)),
  "ids-500kb": { ...toolweir("modern", largeRead(500, "ids")), isApart: true },
  "ids-5mb": { ...toolweir("modern", largeRead(5000, "ids")), isApart: true },
  "mcp-agent": { protocol: "older", call: peerRead, start: peer("mcp-agent.js", { AGENT: "Agent" }) },
  converter: { protocol: "streamed", call: peerRead, start: startConverter },
};
