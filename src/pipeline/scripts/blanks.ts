// In a plan, the driver puts a mark in place of each value that only a write's reply could give.

import { isIdName } from "../../connectors/verdict/signs.ts";
import { type Json, type JsonObject, sameJson, toText } from "../../lib/json.ts";
import { valueAt, withValueAt } from "../../lib/paths.ts";
import { stringsIn } from "../../lib/strings.ts";
import type { Blank } from "./records.ts";

const MARK = /(«(?:reply of write \d+: [^«»]*|computed from a reply)»)/;

export function blanksIn(args: JsonObject): Blank[] {
  const partOf = (piece: string, index: number): Blank["parts"][number] => {
    if (index % 2 === 0) return piece.length;
    const [, write = 0, field = ""] = /(\d+): (.*)»/s.exec(piece) ?? [];
    return { write: Number(write), field };
  };
  return [...stringsIn(args)].flatMap(([text, keys]) =>
    MARK.test(text) ? { keys, parts: text.split(MARK).map(partOf).filter(Boolean) } : [],
  );
}

/** Whoever agrees to a write on a record that is yet to be made has seen all that matters. That is not so of an amount. */
export function areIds(blanks: Blank[]): boolean {
  const fields = blanks.flatMap(({ parts }) => parts.flatMap((part) => (typeof part === "number" ? [] : part.field)));
  return fields.every((field) => isIdName(field.split(".").at(-1) ?? "") || /^(?:number|key|slug)$/.test(field));
}

/** The arguments with the marks put back, if each blank has been filled with just what the plan said that it would be. */
export function asPlanned(args: JsonObject, blanks: Blank[], replies: Map<number, Json>): JsonObject | undefined {
  let planned = args;
  for (const { keys, parts } of blanks) {
    const given = valueAt(args, keys);
    let [rest, marked] = [typeof given === "string" ? given : undefined, ""];
    for (const part of parts) {
      if (typeof part === "number") {
        [marked, rest] = [marked + rest?.slice(0, part), rest?.slice(part)];
        continue;
      }
      const value = valueAt(replies.get(part.write), part.field.split("."));
      if (value === undefined) return undefined;
      const isWhole = parts.length === 1 && sameJson(value, given);
      rest = isWhole ? "" : rest?.startsWith(toText(value)) ? rest.slice(toText(value).length) : undefined;
      marked += `«reply of write ${part.write}: ${part.field}»`;
    }
    if (rest !== "") return undefined;
    planned = withValueAt(planned, keys, marked);
  }
  return planned;
}
