import { readFileSync } from "node:fs";
import { expect } from "vitest";

const read = (name: string) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));

export const surface = read("surface.json");
const signatures: Record<string, Record<string, string>> = read("tools.json");

/** Fails, naming them, if any of the names in one section of surface.json are not among those found. */
export function expectKept(section: string, found: Iterable<string>): void {
  const present = new Set(found);
  const released: string[] = surface[section];
  expect(released).not.toEqual([]);
  expect(
    released.filter((name) => !present.has(name)),
    `released ${section} that are gone`,
  ).toEqual([]);
}

export interface ListedTool {
  name: string;
  inputSchema: any;
}

/**
 * Fails if a call that fitted a tool in one section of tools.json would no longer fit: the tool or an argument is
 * gone, or an argument that could be left out is now required.
 */
export function expectToolsKept(section: string, tools: ListedTool[]): void {
  const current = new Map(tools.map(({ name, inputSchema }) => [name, argumentsOf(inputSchema)]));
  const released = Object.entries(signatures[section]!);
  expect(released).not.toEqual([]);
  const breaks = released.flatMap(([name, signature]) => {
    const now = current.get(name);
    return now ? breaksOf(parseSignature(signature), now).map((each) => `${name}: ${each}`) : [`${name} is gone`];
  });
  expect(breaks).toEqual([]);
}

/** Whether each argument is required, by path. A nested one is required only when its parent is given. */
type Arguments = Map<string, boolean>;

function parseSignature(signature: string): Arguments {
  const words = signature.split(" ").filter(Boolean);
  return new Map(words.map((word) => [word.replace(/\?$/, ""), !word.endsWith("?")]));
}

function breaksOf(released: Arguments, now: Arguments): string[] {
  const gone = [...released.keys()].filter((path) => !now.has(path));
  // A required field inside a new optional argument breaks nobody, since no released call sends that argument.
  const isInReleasedParent = (path: string) => !path.includes(".") || released.has(path.replace(/(\[\])*\.[^.]+$/, ""));
  const demanded = [...now.keys()].filter((path) => now.get(path) && !released.get(path) && isInReleasedParent(path));
  return [...gone.map((path) => `${path} is gone`), ...demanded.map((path) => `${path} has become required`)];
}

function argumentsOf(root: any): Arguments {
  function walk(schema: any, path: string, followed: string[]): Arguments {
    const found: Arguments = new Map();
    const add = (more: Arguments) => {
      for (const [name, isRequired] of more) found.set(name, isRequired || found.get(name) === true);
    };
    if (typeof schema?.$ref === "string" && !followed.includes(schema.$ref)) {
      const target = schema.$ref
        .split("/")
        .slice(1)
        .reduce((node: any, key: string) => node?.[key], root);
      add(walk(target, path, [...followed, schema.$ref]));
    }
    for (const [name, property] of Object.entries(schema?.properties ?? {})) {
      const inner = path === "" ? name : `${path}.${name}`;
      add(new Map([[inner, schema.required?.includes(name) === true], ...walk(property, inner, followed)]));
    }
    if (schema?.items) add(walk(schema.items, `${path}[]`, followed));
    for (const part of schema?.allOf ?? []) add(walk(part, path, followed));
    // A field of a union is required only if every branch requires it.
    const branches: Arguments[] = (schema?.anyOf ?? schema?.oneOf ?? [])
      .filter((branch: any) => branch.type !== "null")
      .map((branch: any) => walk(branch, path, followed));
    const names = branches.flatMap((branch) => [...branch.keys()]);
    add(new Map(names.map((name) => [name, branches.every((branch) => branch.get(name))])));
    return found;
  }
  return walk(root, "", []);
}
