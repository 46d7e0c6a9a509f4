import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { delimiter, dirname, join, resolve, sep } from "node:path";
import type { Installation } from "../../core/local-bridge.ts";
import { type JsonObject, objectOf } from "../../lib/json.ts";
import { MINUTE } from "../../lib/time.ts";
import type { Launch } from "./keeper.ts";
import { KeptProcess } from "./kept-process.ts";
import { readLines } from "./lines.ts";
import { LONGEST_READ, type Output } from "./output.ts";
import { Unavailable } from "./program.ts";

const LONGEST_INSTALL = 5 * MINUTE;

export type Wanted = Omit<Installation, "capabilities">;

/** One tenant's copy of a package, in a new folder under `parent`. It starts to install as soon as it is made. */
export class InstalledPackage {
  readonly wanted: Wanted;
  /** How to start it, once it is installed. Rejects with `Unavailable`. */
  readonly installed: Promise<Launch>;
  readonly #folder: string;
  readonly #npm: KeptProcess;

  /** `env` is for npm alone, which finds the user's own registry and login through it. */
  constructor(wanted: Wanted, parent: string, env: Record<string, string>, output: Output) {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const cwd = mkdtempSync(join(parent, "npm-"));
    // The package is named in this file, so that nothing from the registry's entry is on npm's command line.
    const manifest = { private: true, dependencies: { [wanted.name]: wanted.version } };
    writeFileSync(join(cwd, "package.json"), JSON.stringify(manifest));
    const args = [
      "install",
      `--prefix=${cwd}`,
      "--ignore-scripts",
      // npm builds a dependency that comes from git, whatever it is told about scripts, so it is given no git.
      `--git=${join(cwd, "no-git")}`,
      ...["--no-global", "--no-dry-run", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier"],
      "--loglevel=error",
    ];
    const PATH = [process.env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
    this.wanted = wanted;
    this.#folder = cwd;
    this.#npm = new KeptProcess({ command: "npm", args, env: { ...env, PATH }, cwd }, output);
    readLines(this.#npm.stdout, LONGEST_READ, () => {});
    this.installed = this.#finish(output);
  }

  async remove(): Promise<void> {
    await this.#npm.stop();
    await rm(this.#folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async #finish(output: Output): Promise<Launch> {
    const { name, version, args, env } = this.wanted;
    const timer = setTimeout(() => this.#npm.stop(`took over ${LONGEST_INSTALL / MINUTE} minutes`), LONGEST_INSTALL);
    const { code, how } = await this.#npm.ended;
    clearTimeout(timer);
    if (code !== 0) throw new Unavailable(output.explain(`${name}@${version} could not be installed: npm ${how}.`));
    const root = join(this.#folder, "node_modules", name);
    const manifest = objectOf(JSON.parse(readFileSync(join(root, "package.json"), "utf8")));
    const script = resolve(root, binOf(name, manifest) ?? "");
    if (!script.startsWith(root + sep)) throw new Unavailable(`${name}@${version} does not name one program in "bin".`);
    // The entry's arguments follow the script, where Node cannot take one for an option of its own.
    return { command: process.execPath, args: [script, ...args], env, cwd: this.#folder };
  }
}

/** The program that `npx` would choose: the only one, or the one that is named after the package. */
function binOf(name: string, { bin }: JsonObject): string | undefined {
  const [only, other] = new Set(typeof bin === "string" ? [bin] : Object.values(objectOf(bin)));
  const chosen = other === undefined ? only : objectOf(bin)[name.replace(/^@.*\//, "")];
  return typeof chosen === "string" ? chosen : undefined;
}
