// Writes dist/: src/ as JavaScript and type declarations. Checking the types is `npm run typecheck`'s job.
import { execSync } from "node:child_process";
import { existsSync, globSync, rmSync } from "node:fs";

execSync("tsc -p tsconfig.build.json", { stdio: "inherit" });

// Pruned afterwards, not emptied first, so that whatever is running from dist/ never finds it half written.
for (const built of globSync("dist/**/*.{js,d.ts,json}")) {
  if (!existsSync(built.replace("dist", "src").replace(/\.(js|d\.ts)$/, ".ts"))) rmSync(built);
}
