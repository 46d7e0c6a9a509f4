import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ENGINE_FILE } from "../src/compile/index.ts";
import { inspect, usedHeap } from "../test/support/inspector.ts";
import { TOOLWEIR_OBJECTS } from "../test/support/workerd.ts";
import { bundle, compileProject } from "./bundle.ts";
import { connect } from "./client.ts";
import { ROOT, runStep } from "./processes.ts";
import { median } from "./statistics.ts";
import { startWorkerd, type WorkerOptions } from "./workerd.ts";

export interface Startup {
  /** Net of `bareMs`, as `cpuMs` is of the bare Worker's CPU. */
  ms: number;
  cpuMs: number;
  bareMs: number;
  scriptMb: number;
  heapMb: number;
}

const STARTS = 7;

/** How much longer workerd takes to listen with GitHub's description than with the bare proxy. */
export async function measureStartup(upstream: string): Promise<Startup> {
  runStep(process.execPath, [join(ROOT, "scripts/fetch-github.mjs")]);
  const openapi = join(ROOT, ".cache/github/api.github.com.json");
  const project = await compileProject({ scripts: true, connectors: [{ id: "github", openapi, baseUrl: upstream }] });
  const [floor, script] = [await bundle("floor.js"), await bundle("toolweir.js", project)];
  const worker = { script, engine: readFileSync(join(project, ENGINE_FILE)), upstream, objects: TOOLWEIR_OBJECTS };
  const starts: Omit<Startup, "scriptMb" | "heapMb">[] = [];
  for (let n = 0; n < STARTS; n++) {
    const bare = await startWorkerd({ script: floor, upstream });
    const bareCpuMs = bare.cpuMs();
    await bare.stop();
    const full = await startWorkerd(worker);
    starts.push({ ms: full.startMs - bare.startMs, cpuMs: full.cpuMs() - bareCpuMs, bareMs: bare.startMs });
    const client = await connect(full.port, "modern");
    if ((await client.ask("tools/list", {})).tools.length === 0) throw new Error("GitHub's Worker lists no tools.");
    client.close();
    await full.stop();
  }
  const middle = (figure: keyof (typeof starts)[number]) => median(starts.map((each) => each[figure]));
  const scriptMb = Buffer.byteLength(script) / 1e6;
  const heapMb = await busiestHeapMb(worker);
  return { ms: middle("ms"), cpuMs: middle("cpuMs"), bareMs: middle("bareMs"), scriptMb, heapMb };
}

/** After a search has built its index, and a direct list has parsed every schema. */
async function busiestHeapMb(worker: WorkerOptions): Promise<number> {
  const server = await startWorkerd({ ...worker, inspect: true });
  const [lean, direct] = [await connect(server.port, "modern"), await connect(server.port, "modern", "direct")];
  await lean.ask("tools/call", { name: "search", arguments: { query: "create an issue" } });
  if ((await direct.ask("tools/list", {})).tools.length < 1000) throw new Error("GitHub's direct list is too short.");
  const bytes = await usedHeap(await inspect(server));
  for (const client of [lean, direct]) client.close();
  await server.stop();
  return bytes / 1e6;
}
