// Plain JavaScript that an old Node can run, since its job is to find a newer one.
import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

/** What wrangler needs. */
const [MAJOR, MINOR] = [22, 19];

export function isModern(version = process.version) {
  const [major, minor] = version.slice(1).split(".").map(Number);
  return major > MAJOR || (major === MAJOR && minor >= MINOR);
}

/** The path of a Node 24 in the user's cache, installed from conda-forge on first use. Exits when there can be none. */
export function modernNode() {
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "toolweir", "node24");
  const node = join(prefix, "bin", "node");
  const works = () => spawnSync(node, ["--version"]).status === 0;
  if (works()) return node;

  const needed = `toolweir needs Node ${MAJOR}.${MINOR} or later, and this is ${process.version}`;
  if (spawnSync("micromamba", ["--version"]).status === 0) {
    console.error(`${needed}: getting Node 24 from conda-forge, into ${prefix}.`);
    // Standard output may belong to an MCP client, so micromamba's goes to standard error.
    spawnSync("micromamba", ["create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=24"], {
      stdio: ["ignore", 2, 2],
    });
    if (works()) return node;
  }
  console.error(`${needed}: install Node 24 from https://nodejs.org and try again.`);
  process.exit(1);
}
