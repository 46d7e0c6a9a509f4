// toolweir.lock.json: what customers get, as the operator last accepted it.

import { existsSync } from "node:fs";
import * as z from "zod";
import type { JsonObject } from "../../lib/json.ts";
import { decodeText, readBytes } from "../read.ts";
import { messageOf, UserError } from "../user-error.ts";

export const LOCK_FILE = "toolweir.lock.json";
const VERSION = 1;
const EFFECTS = ["read", "write", "destructive"] as const;

const field = z.looseObject({
  type: z.string().optional(),
  required: z.literal(true).optional(),
  enum: z.array(z.json()).optional(),
  /** For a parameter: where it is sent, and its name there if that is not the argument's. */
  in: z.string().optional(),
  name: z.string().optional(),
  /** It is an object that takes no fields but those that are listed. */
  closed: z.literal(true).optional(),
  /** In a union with a tag, the tag's values under which it exists, if it does not under all. */
  kinds: z.array(z.string()).optional(),
  /** In place of an `enum` that is too long to read: how many values it has, and a hash of them. */
  values: z.string().optional(),
  /** It has fields of its own, which are too many to list, or are those of an object around it. */
  unlisted: z.literal(true).optional(),
});
const fields = z.record(z.string(), field);

const tool = z.object({
  /** For a remote tool, the name that its server gives it. A tool in code has none. */
  route: z.string().optional(),
  effect: z.enum(EFFECTS),
  undo: z.boolean().optional(),
  arguments: fields.default({}),
  reply: fields.optional(),
  /** What a remote server says of the tool. Any change to it holds the tool back. */
  pinned: z.custom<JsonObject>((value) => typeof value === "object" && value !== null).optional(),
});

const connector = z.object({
  prefix: z.string().optional(),
  names: z.literal("short").optional(),
  tools: z.record(z.string().regex(/^\S+$/), tool),
});

const lock = z.object({ version: z.literal(VERSION), connectors: z.record(z.string(), connector) });

export type LockedField = z.infer<typeof field>;
export type LockedFields = z.infer<typeof fields>;
export type LockedTool = z.infer<typeof tool>;
export type LockedConnector = z.infer<typeof connector>;
/** By connector id. */
export type Lock = ReadonlyMap<string, LockedConnector>;

/** The entry of a connector that the lock does not have. */
export const NO_TOOLS: LockedConnector = { tools: {} };

export function isAbove(effect: LockedTool["effect"], other: LockedTool["effect"]): boolean {
  return EFFECTS.indexOf(effect) > EFFECTS.indexOf(other);
}

/** `undefined` when there is no such file. One that cannot be read is an error, since without it nothing is held back. */
export async function readLock(path: string): Promise<Lock | undefined> {
  if (!existsSync(path)) return undefined;
  const text = decodeText(await readBytes(path), path);
  const mend = "Restore it from version control, or delete it and run toolweir lock, which accepts every tool anew.";
  const marker = text.split(/\r\n?|\n/).findIndex((line) => /^(?:<{7}|>{7}) /.test(line));
  if (marker !== -1)
    throw new UserError(`${path}, line ${marker + 1}: a merge conflict. Keep either side, and run toolweir diff.`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new UserError(`${path} is not valid JSON: ${messageOf(error).replace(/\s+/g, " ")}. ${mend}`);
  }
  if (Number((value as { version?: unknown } | null)?.version) > VERSION)
    throw new UserError(`${path} was written by a later toolweir. Upgrade to use it.`);
  const { data, error } = lock.safeParse(value);
  if (data) return new Map(Object.entries(data.connectors));
  const [{ path: place = [], message = "" } = {}] = error.issues;
  throw new UserError(`${path} is not a lock: ${z.core.toDotPath(place) || "the file"}: ${message}. ${mend}`);
}

/** Each field has one line, so that a change to it is one line of a pull request. */
export function lockText(connectors: Lock): string {
  const written = (value: unknown, path: string[]): string => {
    if (typeof value !== "object" || value === null) return JSON.stringify(value);
    const entries = Object.entries(value).filter(([, each]) => each !== undefined);
    const isPinned = path[4] === "pinned";
    if (Array.isArray(value) && (!isPinned || value.every((each) => typeof each !== "object")))
      return `[${value.map((each) => JSON.stringify(each)).join(", ")}]`;
    if (entries.length === 0) return "{}";
    const parts = entries.map(
      ([key, each]) => (Array.isArray(value) ? "" : `${JSON.stringify(key)}: `) + written(each, [...path, key]),
    );
    if (path.length >= 6 && !isPinned) return `{ ${parts.join(", ")} }`;
    const [open, close] = Array.isArray(value) ? "[]" : "{}";
    const indent = "  ".repeat(path.length);
    return `${open}\n${parts.map((part) => `${indent}  ${part}`).join(",\n")}\n${indent}${close}`;
  };
  return `${written({ version: VERSION, connectors: Object.fromEntries(connectors) }, [])}\n`;
}

/**
 * Today's routes, each with its name and entry in the lock. A route whose variables were renamed is no new operation,
 * as long as the earlier spelling has gone.
 */
export function lockedRoutes(
  { tools }: LockedConnector,
  routes: string[],
): Map<string, { name: string; tool: LockedTool }> {
  const shapeOf = (route = ""): string => route.replace(/(?<=\{)[^{}=]*/g, "");
  const entries = Object.entries(tools).map(([name, tool]) => ({ name, tool }));
  const byRoute = new Map(entries.map((entry) => [entry.tool.route, entry]));
  const present = new Set<string | undefined>(routes);
  const gone = Map.groupBy(
    entries.filter(({ tool }) => tool.route !== undefined && !present.has(tool.route)),
    ({ tool }) => shapeOf(tool.route),
  );
  return new Map(
    routes.flatMap((route) => {
      const entry = byRoute.get(route) ?? gone.get(shapeOf(route))?.shift();
      return entry ? [[route, entry]] : [];
    }),
  );
}
