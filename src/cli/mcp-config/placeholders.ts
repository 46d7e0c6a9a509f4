import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { UserError } from "../../compile/user-error.ts";
import type { JsonObject } from "../../lib/json.ts";
import { wordsOf } from "../../lib/words.ts";

export interface Surroundings {
  env: Record<string, string>;
  workspace: string;
  inputs: JsonObject[];
}

/** A default may hold one more placeholder, as in `${DATA:-${HOME}/data}`. */
const PLACEHOLDER = /\$\{((?:[^{}]|\$\{[^{}]*\})+)\}/g;

/** Fills in the placeholders of Claude Code, Cursor and VS Code. One with no value throws, and says how to give it one. */
export function expand(text: string, around: Surroundings): string {
  return text.replace(PLACEHOLDER, (whole, inside: string) => filling(inside, around) ?? whole);
}

/** `undefined` leaves it as it is, since something such as `${1}` or `${name%.txt}` is meant for a shell. */
function filling(inside: string, around: Surroundings): string | undefined {
  const { env, workspace, inputs } = around;
  const known = new Map([
    ...["workspaceFolder", "workspaceRoot"].map((name) => [name, workspace] as const),
    ...["pathSeparator", "/"].map((name) => [name, sep] as const),
    ["workspaceFolderBasename", basename(workspace)],
    ["userHome", homedir()],
    ["cwd", process.cwd()],
  ]).get(inside);
  if (known !== undefined) return known;

  const [, input] = /^input:(.+)$/.exec(inside) ?? [];
  if (input !== undefined) {
    const name = wordsOf(input).join("_").toUpperCase();
    const value = env[name] ?? inputs.find(({ id }) => id === input)?.default;
    if (typeof value === "string") return value;
    throw new UserError(`it asks for \${input:${input}}, and toolweir cannot prompt: set ${name} in the environment`);
  }
  if (/^(?:config|command|workspaceFolder):/.test(inside))
    throw new UserError(`it uses \${${inside}}, which only VS Code can fill in`);

  const [, isEditors, name, fallback] = /^(env:)?([A-Za-z_]\w*)(?::-(.*))?$/s.exec(inside) ?? [];
  if (name === undefined) return undefined;
  const value = Object.hasOwn(env, name) ? env[name] : undefined;
  if (fallback !== undefined) return value || expand(fallback, around);
  // VS Code and Cursor read a variable that is not set as empty.
  if (value !== undefined || isEditors) return value ?? "";
  const why = name in process.env ? "which is toolweir's own, and is given to no server" : "which is not set";
  throw new UserError(`it uses \${${name}}, ${why}`);
}
