import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { expect, test } from "vitest";

const SRC = resolve(import.meta.dirname, "../src");

/** From the edge inward. A file may import from its own row and the rows below. */
const LAYERS = [
  ["cli", "compile", "main.ts", "worker.ts"],
  ["edge"],
  ["deployment.ts"],
  ["mcp"],
  ["pipeline"],
  ["connectors"],
  ["state"],
  ["strategy"],
  ["core", "index.ts"],
  ["lib"],
];

function importsOf(file: string): string[] {
  const source = readFileSync(join(SRC, file), "utf8");
  const specifiers = [...source.matchAll(/^(?:import|export) [^;]*?from "([^"]+)"/gm)].map(([, from]) => from!);
  return specifiers.map((from) => (from.startsWith(".") ? relative(SRC, resolve(SRC, dirname(file), from)) : from));
}

const files = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((file) => /(?<!\.d)\.ts$/.test(file));
const edges = files.flatMap((file) => importsOf(file).map((target) => ({ file, target })));
const layerOf = (path: string) => LAYERS.findIndex((names) => names.includes(path.split("/")[0]!));

test("every folder has its place", () => {
  expect(files.filter((file) => layerOf(file) === -1 && !file.startsWith("apis/"))).toEqual([]);
});

test("imports run from the edge inward", () => {
  expect(
    edges.filter(
      ({ file, target }) => files.includes(target) && layerOf(target) !== -1 && layerOf(target) < layerOf(file),
    ),
  ).toEqual([]);
});

const REMOTE = "connectors/remote/";
const outsideRemote = files.filter((file) => !file.startsWith(REMOTE));

test("remote MCP is entered through its index alone", () => {
  const inside = (target: string) => target.startsWith(REMOTE) && target !== `${REMOTE}index.ts`;
  expect(outsideRemote.filter((file) => importsOf(file).some(inside))).toEqual([]);
});

test("a remote connector's internal method is called only from its own folder", () => {
  expect(outsideRemote.filter((file) => /\.peer\(/.test(readFileSync(join(SRC, file), "utf8")))).toEqual([]);
});

test("only the pipeline's send makes a clearance", () => {
  const makers = files.filter((file) => /new Clearance\(|as Clearance/.test(readFileSync(join(SRC, file), "utf8")));
  expect(makers).toEqual(["pipeline/send.ts"]);
});

test("the Worker calls fetch in one place, which keeps every request out of Cloudflare's cache", () => {
  const inWorker = files.filter((file) => !/^(cli|compile)\//.test(file));
  const callers = inWorker.filter((file) =>
    /(?:=>|await|return|[=(,]) ?fetch\(/.test(readFileSync(join(SRC, file), "utf8")),
  );
  expect(callers).toEqual(["lib/network.ts"]);
});

test("the shipped connectors use the public entry point alone", () => {
  const outside = edges.filter(
    ({ file, target }) => file.startsWith("apis/") && !target.startsWith(`apis/${file.split("/")[1]}/`),
  );
  expect(new Set(outside.map(({ target }) => target).filter((target) => files.includes(target)))).toEqual(
    new Set(["index.ts"]),
  );
});

test("only the command line and the compiler need Node", () => {
  const needNode = edges.filter(({ target }) => /^(node:(?!buffer$|async_hooks$)|cli\/|compile\/)/.test(target));
  expect(needNode.filter(({ file }) => !/^(cli|compile)\//.test(file))).toEqual([]);
});
