// Puts GitHub's description in .cache/github/. Its package unpacks to 400 MB, so it is not a dependency.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = "@octokit/openapi@24.0.0";
const MEMBER = "package/generated/api.github.com.json";
const folder = join(import.meta.dirname, "../.cache/github");
const target = join(folder, "api.github.com.json");

if (!existsSync(target)) {
  mkdirSync(folder, { recursive: true });
  const cwd = mkdtempSync(join(folder, "download-"));
  try {
    const archive = execFileSync("npm", ["pack", PACKAGE, "--silent"], { cwd, encoding: "utf8" }).trim();
    execFileSync("tar", ["-xzf", archive, MEMBER], { cwd });
    renameSync(join(cwd, MEMBER), target);
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
console.log(target);
