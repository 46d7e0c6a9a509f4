// Writes dist/: src/ as JavaScript and type declarations. Checking the types is `npm run typecheck`'s job.
import { execSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

// Whatever runs or packs dist/ meanwhile must never find a file half written, so each is built elsewhere and moved in.
mkdirSync("node_modules/.cache", { recursive: true });
const fresh = mkdtempSync("node_modules/.cache/dist-");
const filesIn = (cwd) => globSync("**/*.{js,d.ts,json}", { cwd });
try {
  execSync(`tsc -p tsconfig.build.json --outDir ${fresh}`, { stdio: "inherit" });
  const built = new Set(filesIn(fresh));
  for (const file of built) {
    const [from, to] = [join(fresh, file), join("dist", file)];
    if (existsSync(to) && readFileSync(to).equals(readFileSync(from))) continue;
    mkdirSync(dirname(to), { recursive: true });
    renameSync(from, to);
  }
  for (const file of filesIn("dist")) if (!built.has(file)) rmSync(join("dist", file), { force: true });
} finally {
  rmSync(fresh, { recursive: true });
}
