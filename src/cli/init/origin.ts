import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { UserError } from "../../compile/user-error.ts";
import type { Files } from "../files.ts";
import { manifest, PACKAGE_ROOT, runsFromSource } from "../package.ts";

interface Origin {
  /** What a new project's package.json says for toolweir. */
  spec: string;
  files: Files;
}

/** Where the running copy came from. A tarball is copied into the project, so that its CI can install it too. */
export function ownOrigin(scratch: string): Origin {
  const { from, base } = installedFrom() ?? { base: "" };
  if (from && !from.startsWith("file:")) return { spec: from, files: {} };
  const original = from && resolve(base, from.slice("file:".length));
  const tarball = original && /\.(tgz|tar\.gz|tar)$/.test(original) && existsSync(original) ? original : pack(scratch);
  const path = `vendor/${basename(tarball)}`;
  return { spec: `file:${path}`, files: { [path]: readFileSync(tarball) } };
}

/**
 * Where toolweir was installed from, as the project that installed it recorded. A checkout or a global install has no
 * such project.
 */
function installedFrom(): { from?: string; base: string } | undefined {
  if (basename(dirname(PACKAGE_ROOT)) !== "node_modules") return undefined;
  const base = dirname(dirname(PACKAGE_ROOT));
  const read = (file: string): Record<string, Record<string, unknown> | undefined> =>
    existsSync(join(base, file)) ? JSON.parse(readFileSync(join(base, file), "utf8")) : {};
  const { dependencies, devDependencies } = read("package.json");
  const asked = (dependencies?.toolweir ?? devDependencies?.toolweir) as string | undefined;
  const entry = read("node_modules/.package-lock.json").packages?.[relative(base, PACKAGE_ROOT).replaceAll(sep, "/")];
  const resolved = (entry as { resolved?: string } | undefined)?.resolved;
  // npm's record pins a git URL to its commit. For a registry it is a mirror's address, which is not worth keeping.
  if (resolved && /^(git|file:)/.test(resolved)) return { from: resolved, base };
  return { from: asked && /^[\d^~]/.test(asked) ? manifest.version : asked, base };
}

function pack(destination: string): string {
  const { status, stderr } = spawnSync(`npm pack --silent${runsFromSource ? "" : " --ignore-scripts"}`, {
    shell: true,
    cwd: PACKAGE_ROOT,
    env: { ...process.env, npm_config_pack_destination: destination },
    encoding: "utf8",
  });
  if (status !== 0) throw new UserError(`npm pack failed in ${PACKAGE_ROOT}: ${stderr.trim().split("\n")[0]}`);
  return join(destination, `toolweir-${manifest.version}.tgz`);
}
