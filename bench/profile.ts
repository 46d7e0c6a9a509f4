import type { Profiler } from "node:inspector";
import { inspect } from "../test/support/inspector.ts";
import { runRound } from "./load.ts";
import { table } from "./report.ts";
import type { Subject } from "./subjects.ts";
import type { Upstream } from "./upstream.ts";
import type { WorkerServer } from "./workerd.ts";

type Shares = Map<string, number>;

const TOP = 30;

/** Samples a warm subject under load, and gives the functions and files that were seen most. */
export async function profile(subject: Subject, upstream: Upstream, seconds: number): Promise<string> {
  const server = (await subject.start(upstream.url, { inspect: true })) as WorkerServer;
  await runRound(subject, server, upstream, seconds);
  const inspector = await inspect(server);
  await inspector("Profiler.enable");
  await inspector("Profiler.setSamplingInterval", { interval: 500 });
  await inspector("Profiler.start");
  const { calls, cpuMs } = await runRound(subject, server, upstream, seconds);
  const recorded: Profiler.Profile = (await inspector("Profiler.stop")).profile;
  await server.stop();

  const { self, total, files } = sharesOf(recorded, sourcesOf(server.script));
  const top = (title: string, shares: Shares) =>
    table(
      ["%", title],
      [...shares]
        .sort(([, a], [, b]) => b - a)
        .slice(0, TOP)
        .map(([name, share]) => [(share * 100).toFixed(1), name]),
    );
  return [
    `${recorded.samples!.length} samples over ${calls} calls, at ${cpuMs.toFixed(2)} ms of CPU each while profiled.`,
    top("Self time", self),
    top("Total time", total),
    top("Self time by file", files),
  ].join("\n\n");
}

/** The source file of each line, from the comment that esbuild puts before each module. */
function sourcesOf(script: string): string[] {
  let source = "";
  return script.split("\n").map((line) => {
    source = /^\/\/ (?:\S*node_modules\/)?(\S+\.[cm]?[jt]s)$/.exec(line)?.[1] ?? source;
    return source;
  });
}

// Samples are counted rather than timed: workerd samples only inside the isolate, so a gap would go to the wrong frame.
function sharesOf({ nodes, samples = [] }: Profiler.Profile, sources: string[]) {
  const [self, total, files]: [Shares, Shares, Shares] = [new Map(), new Map(), new Map()];
  const add = (shares: Shares, name: string) => shares.set(name, (shares.get(name) ?? 0) + 1 / samples.length);
  const stacks = new Map<number, { name: string; file: string; callers: Set<string> }>();
  const byId = new Map(nodes.map((node) => [node.id, node]));
  function walk({ id, callFrame, children = [] }: Profiler.ProfileNode, above: string[], caller: string): void {
    const { functionName, url, lineNumber } = callFrame;
    const own = url.endsWith("worker.js") ? sources[lineNumber] : undefined;
    const place = own
      ? ` ${own}${functionName ? "" : ` (bundle line ${lineNumber + 1})`}`
      : caller && ` from ${caller}`;
    const name = (functionName || "(anonymous)") + place;
    const stack = functionName === "(root)" ? [] : [...above, name];
    stacks.set(id, { name, file: own || caller || name, callers: new Set(stack) });
    for (const child of children) walk(byId.get(child)!, stack, own || caller);
  }
  walk(nodes[0]!, [], "");
  for (const id of samples) {
    const { name, file, callers } = stacks.get(id)!;
    add(self, name);
    add(files, file);
    for (const caller of callers) add(total, caller);
  }
  return { self, total, files };
}
