import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { start } from "../cli/run.ts";
import { ROOT } from "../support/worker.ts";

/** The TypeScript in the reply to a search for a tool's name. */
export function typesIn(reply: string): string {
  const [, types] = /^```ts\n([\s\S]*?)\n```$/m.exec(reply) ?? [];
  if (!types) throw new Error(`No types in: ${reply}`);
  return types;
}

/** What the compiler has against these modules, by name. It is `""` when they are valid. */
export async function complaintsAbout(modules: Record<string, string>): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "toolweir-types-"));
  try {
    const compilerOptions = { strict: true, noEmit: true, target: "esnext", module: "esnext", types: [] };
    await writeFile(join(dir, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    for (const [name, source] of Object.entries(modules))
      await writeFile(join(dir, `${name}.ts`), `${source}\nexport {};`);
    const { code, stdout, stderr } = await start(process.execPath, [
      join(ROOT, "node_modules/typescript/bin/tsc"),
      "-p",
      dir,
    ]).done;
    return code === 0 ? "" : `exit ${code}\n${stdout}${stderr}`;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
