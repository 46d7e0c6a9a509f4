import { writeFileSync } from "node:fs";
import { builtinModules } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { writeFiles } from "../src/cli/files.ts";
import { catalogFiles, compile, loadConfig } from "../src/compile/index.ts";
import { wranglerSetting } from "../test/support/workerd.ts";
import { description } from "./api.ts";
import { newFolder, ROOT } from "./processes.ts";

/** High enough never to refuse, so that every check runs and passes. */
const HIGH = 100_000_000;
const STRATEGY = `## Goals

Refund only what was paid.

## Guardrails

- blocked_operations: delete_*
- max_writes_per_hour: ${HIGH}
- max(create_refund.body.amount): 100
- daily_total(create_refund.body.amount): ${HIGH}
`;
const projects = new Map<string, Promise<string>>();

/** Compiles a config as `toolweir build` does, and gives the project's folder. */
export async function compileProject(config: object): Promise<string> {
  const folder = newFolder();
  const file = join(folder, "toolweir.config.ts");
  writeFileSync(file, `export default ${JSON.stringify(config)};`);
  writeFileSync(join(folder, "STRATEGY.md"), STRATEGY);
  const loaded = await loadConfig(file);
  writeFiles(folder, catalogFiles(loaded, (await compile(loaded, folder)).catalog));
  return folder;
}

export function descriptionFile(tools: number): string {
  const file = join(newFolder(), "openapi.json");
  writeFileSync(file, JSON.stringify(description(tools)));
  return file;
}

/** The benchmark's API with every guard on. */
export function guardedProject(tools: number, baseUrl: string, settings: object = {}): Promise<string> {
  const key = JSON.stringify([tools, settings]);
  if (!projects.has(key)) {
    const verify = { route: "GET /me", tenant: "id" };
    const connectors = [{ id: "records", openapi: descriptionFile(tools), baseUrl, verify, redact: ["email"] }];
    const limits = { callsPerMinute: HIGH, newSessionsPerMinute: HIGH, newTenantsPerMinute: HIGH };
    projects.set(
      key,
      compileProject({ surface: "direct", strategy: "./STRATEGY.md", limits, connectors, ...settings }),
    );
  }
  return projects.get(key)!;
}

/** Bundles a file of workers/ with the settings of `wrangler deploy`, and gives the script. A profile needs it readable. */
export async function bundle(entry: string, project?: string, isReadable = false): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [join(import.meta.dirname, "workers", entry)],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    keepNames: wranglerSetting("keep_names") ?? true,
    minify: !isReadable && (wranglerSetting("minify") ?? false),
    define: { "process.env.NODE_ENV": '"production"' },
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*", "*.wasm", ...builtinModules],
    loader: { ".sql": "text" },
    logLevel: "silent",
    alias: {
      "cloudflare:email": join(import.meta.dirname, "workers/no-email.js"),
      "toolweir/worker": join(ROOT, "src/worker.ts"),
      ...(project && { project }),
    },
  });
  return outputFiles[0]!.text;
}
