import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { demo } from "../../src/apis/demo/index.ts";
import { devhelm } from "../../src/apis/devhelm/index.ts";
import { netlicensing } from "../../src/apis/netlicensing/index.ts";
import { checkConfig } from "../../src/compile/index.ts";
import { startUpstream } from "../support/upstream.ts";
import { ROOT } from "../support/worker.ts";
import { everyKey } from "./config.ts";
import { expectKept, expectToolsKept } from "./surface.ts";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

/** Gives what a script printed, whether or not it succeeded. */
async function node(script: string, args: string[], env: object = {}): Promise<{ stdout: string; code?: number }> {
  const options = { cwd: ROOT, env: { ...process.env, ...env } };
  return promisify(execFile)(process.execPath, [script, ...args], options).catch((failure) => failure);
}

const toolweir = (args: string[], env?: object) => node("src/cli/main.ts", args, env);

test("the package keeps its entry points and what they export", async () => {
  const found = Object.keys(manifest.bin).map((name) => `bin ${name}`);
  for (const [entry, target] of Object.entries<any>(manifest.exports)) {
    const specifier = join(manifest.name, entry);
    found.push(specifier);
    if (typeof target === "string") continue;
    // The Worker's entry point cannot be imported in Node, so the bundler is asked for the names.
    const { metafile } = await build({
      entryPoints: [join(ROOT, target.default.replace(/^\.\/dist\/(.+)\.js$/, "src/$1.ts"))],
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      packages: "external",
      loader: { ".sql": "text" },
    });
    found.push(...Object.values(metafile.outputs)[0]!.exports.map((name) => `${specifier} ${name}`));
  }
  expectKept("exports", found);
});

test("wrangler.toml keeps the bindings and classes under which deployments hold their data", () => {
  const toml = readFileSync(join(ROOT, "wrangler.toml"), "utf8");
  const bindings = [...toml.matchAll(/name = "(\w+)",?\s+class_name = "(\w+)"/g)];
  expectKept(
    "bindings",
    bindings.map(([, name, className]) => `${name}: ${className}`),
  );
});

test("code written against the released types still compiles", async () => {
  const { stdout, code = 0 } = await node("node_modules/typescript/bin/tsc", ["-p", import.meta.dirname]);
  expect({ stdout, code }).toEqual({ stdout: "", code: 0 });
});

test("every released config key is still accepted", () => {
  expect(() => checkConfig(everyKey)).not.toThrow();
  // Acceptance would prove nothing if unknown keys were let through.
  expect(() => checkConfig({ ...everyKey, neverReleased: true })).toThrow("neverReleased");
});

test("the command line keeps its commands, arguments, flags and choices", async () => {
  async function readHelp(command: string[]): Promise<string[]> {
    const { stdout } = await toolweir([...command, "--help"]);
    const name = ["toolweir", ...command].join(" ");
    const usage = /^Usage: .*/.exec(stdout)?.[0] ?? "";
    // Each entry starts at an indent of two, and its description may wrap onto lines that are indented further.
    const entries = stdout.replace(/\n {3,}/g, " ").split("\n");
    const flags = entries.flatMap((entry) => {
      const [, short, long, value = ""] = /^ {2}(?:(-\w), )?(--[\w-]+)( <)?/.exec(entry) ?? [];
      if (long === undefined || long === "--help") return [];
      const choices = /choices: ((?:"\w+"(?:, )?)+)/.exec(entry)?.[1]?.match(/\w+/g) ?? [];
      const spellings = [short ?? [], long].flat().map((flag) => (value ? `${flag} <value>` : flag));
      return [...spellings, ...choices.map((choice) => `${long} ${choice}`)];
    });
    const operands = usage.match(/<\w+>|\[(?!options|command)\w+\]/g) ?? [];
    const listed = /^Commands:\n((?: .*\n)+)/m.exec(stdout)?.[1]?.match(/(?<=^ {2})(?!help\b)[\w-]+/gm) ?? [];
    const inner = await Promise.all(listed.map((each) => readHelp([...command, each])));
    return [name, ...[...operands, ...flags].map((each) => `${name} ${each}`), ...inner.flat()];
  }
  expectKept("commands", await readHelp([]));
});

test("the command line keeps reading its variables", async () => {
  const deployment = await startUpstream(() => ({ json: { status: "ok", tenants: [] } }));
  const env = { TOOLWEIR_KEY: "value-of-TOOLWEIR_KEY", TOOLWEIR_ADMIN_TOKEN: "value-of-TOOLWEIR_ADMIN_TOKEN" };
  await Promise.all([
    toolweir(["smoke", deployment.url, "--wait", "0"], env),
    toolweir(["tenants", "list", "--url", deployment.url], env),
  ]);
  await deployment.close();
  const sent = deployment.seen.map(({ headers }) => headers.authorization?.replace("Bearer value-of-", "") ?? []);
  expectKept("command-line variables", sent.flat());
});

test("the shipped connectors keep their variables and inbound headers", () => {
  const found = [demo(), netlicensing(), devhelm({ openapi: {} })].flatMap((connector) => {
    const { id, baseUrlEnv, keyEnv, keyHeader, localUnlessEnv, anonymous, variables, forwardHeaders } = connector;
    const settings = {
      baseUrlEnv,
      keyEnv,
      keyHeader,
      localUnlessEnv,
      ifEnv: anonymous?.ifEnv,
      variables,
      forwardHeaders,
    };
    return Object.entries(settings).flatMap(([key, names = []]) =>
      [names].flat().map((name) => `${id} ${key} ${name}`),
    );
  });
  expectKept("connector settings", found);
});

// DevHelm's description is not in this repository, so the arguments that come from it are held by the e2e suite.
test("DevHelm's config keeps its tool names, and the arguments that it names itself", () => {
  const { operations = {}, tools = [] } = devhelm({ openapi: {} });
  expectToolsKept("devhelm, as its config declares it", [
    ...Object.values(operations)
      .filter((operation) => operation !== false)
      .map(({ name, arguments: properties }) => ({ name: name!, inputSchema: { properties } })),
    ...tools.filter(({ internal }) => !internal).map(({ name, input }) => ({ name, inputSchema: input })),
  ]);
});
