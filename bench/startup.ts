import { join } from "node:path";
import { bundle, compileProject } from "./bundle.ts";
import { connect } from "./client.ts";
import { ROOT, runStep } from "./processes.ts";
import { median } from "./statistics.ts";
import { startWorkerd, TOOLWEIR_OBJECTS } from "./workerd.ts";

export interface Startup {
  /** Net of `bareMs`, as `cpuMs` is of the bare Worker's CPU. */
  ms: number;
  cpuMs: number;
  bareMs: number;
  scriptMb: number;
}

const STARTS = 7;

/** How much longer workerd takes to listen with GitHub's description than with the bare proxy. */
export async function measureStartup(upstream: string): Promise<Startup> {
  runStep(process.execPath, [join(ROOT, "scripts/fetch-github.mjs")]);
  const openapi = join(ROOT, ".cache/github/api.github.com.json");
  const project = await compileProject({ connectors: [{ id: "github", openapi, baseUrl: upstream }] });
  const [floor, script] = [await bundle("floor.js"), await bundle("toolweir.js", project)];
  const starts: Omit<Startup, "scriptMb">[] = [];
  for (let n = 0; n < STARTS; n++) {
    const bare = await startWorkerd({ script: floor, upstream });
    const bareCpuMs = bare.cpuMs();
    await bare.stop();
    const full = await startWorkerd({ script, upstream, objects: TOOLWEIR_OBJECTS });
    starts.push({ ms: full.startMs - bare.startMs, cpuMs: full.cpuMs() - bareCpuMs, bareMs: bare.startMs });
    const client = await connect(full.port, "modern");
    if ((await client.ask("tools/list", {})).tools.length === 0) throw new Error("GitHub's Worker lists no tools.");
    client.close();
    await full.stop();
  }
  const middle = (figure: keyof (typeof starts)[number]) => median(starts.map((each) => each[figure]));
  const scriptMb = Buffer.byteLength(script) / 1e6;
  return { ms: middle("ms"), cpuMs: middle("cpuMs"), bareMs: middle("bareMs"), scriptMb };
}
