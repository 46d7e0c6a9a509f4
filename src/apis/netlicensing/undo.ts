import { type Capture, isMasked, type Json, type JsonObject } from "../../index.ts";
import { type Entity, readingOf } from "./entities.ts";
import { CUSTOM_PROPERTIES, type Field, type Fields, isGiven, wireName } from "./fields.ts";
import { numberOf, objectOf } from "./reply.ts";
import { toText } from "./text.ts";

/** Undoes an update with another, which sends back the values read just before it. */
export function restoring(entity: Entity, fields: Fields): Capture {
  const byWireName = new Map(Object.entries(fields).map(([name, field]) => [wireName(name, field), { name, field }]));
  return async (args, context) => {
    const read = readingOf(entity, args[entity.argument]);
    const current = new Map(Object.entries(objectOf(await context.call(read.tool, read.arguments))));
    const restore: JsonObject = { ...read.arguments };
    const before: JsonObject = {};
    const caveats: string[] = [];

    for (const wire of Object.keys(objectOf(args.body))) {
      const { name, field } = byWireName.get(wire) ?? { name: wire, field: CUSTOM_PROPERTIES };
      // A boolean property that was never set is restored as false. `active` is the exception, and is not guessed.
      const old = current.get(wire) ?? (field.schema.type === "boolean" && name !== "active" ? "false" : undefined);
      if (field.secret || isMasked(toText(old))) caveats.push(`${name} is secret, so it keeps its new value.`);
      else if (!isGiven(old)) caveats.push(`${name} was not set and cannot be cleared, so it keeps its new value.`);
      else if (typeof old === "object") caveats.push(`${name} could not be read, so it keeps its new value.`);
      else {
        if (field !== CUSTOM_PROPERTIES) restore[name] = asArgument(String(old), field);
        else restore.custom_properties = { ...objectOf(restore.custom_properties), [name]: old };
        before[wire] = old;
      }
    }
    if (Object.keys(before).length === 0) return undefined;
    return { tool: `update_${entity.noun}`, arguments: restore, caveats, change: { read, before } };
  };
}

function asArgument(value: string, { schema }: Field): Json {
  if (schema.type === "boolean") return value.toLowerCase() === "true";
  if (schema.type === "array") return value.split(",");
  return schema.type === "integer" || schema.type === "number" ? (numberOf(value) ?? value) : value;
}
