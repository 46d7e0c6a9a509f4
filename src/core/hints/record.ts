// Reads the record that a tool's reply is about, without the fields that `redact` removes.

import { type Field, isEnvelope, type Outline, objectsIn } from "../../lib/outline/outline.ts";
import { foldName } from "../../lib/paths.ts";
import { handlingAt, intoElement, intoProperty, type Position, positionOf } from "../../lib/redaction/positions.ts";
import type { Hinted } from "./hinted.ts";

export interface ReplyRecord {
  /** The names of its fields, and of those of an envelope around it. */
  fields: string[];
  /** If the reply has many records, the field that holds them, or `""` if the reply is the list. */
  list?: string;
}

export function recordOf(tool: Hinted): ReplyRecord | undefined {
  const reply = tool.reply?.();
  if (!reply) return undefined;
  const fieldsIn = (outline: Outline, around: readonly Position[]): Field[] => {
    const positions = isList(outline) ? intoElement(around, -1) : around;
    return objectsIn(outline)
      .flatMap((id) => reply.fieldsOf(id) ?? [])
      .filter(([name]) => handlingAt(intoProperty(positions, name)) !== "remove");
  };
  const namesOf = (fields: Field[]): string[] => fields.map(([name]) => name);
  const removals = removalsOf(tool);
  const fields = fieldsIn(reply.root, removals);
  if (isList(reply.root)) return { fields: namesOf(fields), list: "" };
  if (!isEnvelope(fields)) return { fields: namesOf(fields) };
  const lists = fields.filter(([name, outline]) => isList(outline) && !/error|warning|link/i.test(name));
  const inner = fields.flatMap(([name, outline]) => fieldsIn(outline, intoProperty(removals, name)));
  const list = lists.find(([, outline]) => objectsIn(outline).length > 0)?.[0];
  return { fields: namesOf([...fields, ...inner]), list };
}

/** The tool's paths, and the connector's names, which apply at any depth. */
function removalsOf({ rules, connector }: Hinted): Position[] {
  return [...(rules.redact ?? []), ...(connector.config.redact ?? [])].flatMap((rule): Position[] => {
    if (typeof rule === "string" || !("remove" in rule)) return [];
    if ("path" in rule) return [positionOf(rule.path, "remove")];
    return [{ keys: ["**", foldName(rule.name).replaceAll(" ", "")], handling: "remove" }];
  });
}

function isList(outline: Outline): boolean {
  return typeof outline !== "string" && ("list" in outline || ("anyOf" in outline && outline.anyOf.some(isList)));
}
