import { resolve } from "node:path";
import type { BuildFailure } from "esbuild";
import { configProblems } from "../core/config/schema.ts";
import type { Config } from "../core/config/types.ts";
import { PACKAGE_ALIASES } from "./package.ts";
import { decodeText, encodingOf, readBytes } from "./read.ts";
import { messageOf, UserError } from "./user-error.ts";

// A config that read the build's environment would mean something else inside the Worker.
const NO_ENVIRONMENT = `const process = { get env() {
  throw new Error("the Worker loads it too, so it cannot use process.env; name the variable in baseUrlEnv, variables or credential.secret");
} };`;

export async function loadConfig(path: string): Promise<Config> {
  const bytes = await readBytes(path);
  // The Worker's bundler imports this same file, so what it cannot read is refused here too.
  if (encodingOf(bytes) !== "utf-8") throw new UserError(`${path} is in the UTF-16 encoding; save it as UTF-8.`);
  decodeText(bytes, path);
  if (!/\.(?:[cm]?[jt]s|json)$/.test(path)) {
    throw new UserError(`${path} needs the extension .ts, .js or .json, in lower case, to be loaded as a config.`);
  }
  const code = Buffer.from((await bundle(path)).code).toString("base64");
  const exports: { default?: unknown } = await import(/* @vite-ignore */ `data:text/javascript;base64,${code}`).catch(
    (error: unknown) => {
      throw new UserError(`${path} failed while loading: ${messageOf(error).replace(/\.$/, "")}.`);
    },
  );
  if (exports.default === undefined) throw new UserError(`${path} has no default export.`);
  return checkConfig(exports.default, path);
}

/** The config file and everything that it imports, as absolute paths. */
export async function configFiles(path: string): Promise<string[]> {
  return (await bundle(path)).files;
}

/** Gives back the same object, with no defaults filled in, since the Worker reads the config as written. */
export function checkConfig(value: unknown, name = "The config"): Config {
  const problems = configProblems(value).map((problem) => problem.replace(/[^.?]$/, "$&."));
  if (problems.length === 0) return value as Config;
  throw new UserError([`${name} is not valid:`, ...problems].join(problems.length === 1 ? " " : "\n  "));
}

async function bundle(path: string): Promise<{ code: string; files: string[] }> {
  const { build } = await import("esbuild");
  try {
    const { outputFiles, metafile } = await build({
      entryPoints: [resolve(path)],
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      conditions: ["workerd", "worker"],
      alias: PACKAGE_ALIASES,
      banner: { js: NO_ENVIRONMENT },
      logLevel: "silent",
    });
    return { code: outputFiles[0]?.text ?? "", files: Object.keys(metafile.inputs).map((file) => resolve(file)) };
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (!first) throw error;
    const place = first.location ? `${resolve(first.location.file)}:${first.location.line}` : path;
    const hint = /"node:|built into node/.test(first.text + first.notes.map(({ text }) => text))
      ? "; the Worker loads the config too, so it cannot use Node's modules"
      : "";
    throw new UserError(`${place}: ${first.text}${hint}.`);
  }
}
