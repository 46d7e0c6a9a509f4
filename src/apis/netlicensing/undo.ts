import { type Capture, type CodeTool, isMasked, type Json, type JsonObject } from "../../index.ts";
import { type Entity, entityOfKind } from "./entities.ts";
import { CUSTOM_PROPERTIES, type Field, type Fields, inputOf, isGiven, required, text, wireName } from "./fields.ts";
import { numberOf, objectOf } from "./reply.ts";

/** An entity's fields, spelled so that what was sent compares equal to what NetLicensing stored. */
export const readState: CodeTool = {
  name: "read_state",
  description: "Reads an entity's fields for an undo to compare.",
  internal: true,
  effect: "read",
  input: inputOf({ kind: required(text("The entity's type.")), number: required(text("Its number.")) }),
  async run({ kind, number }, context) {
    const entity = entityOfKind(kind);
    if (!entity) throw new TypeError(`${kind} is not a NetLicensing entity.`);
    return comparable(objectOf(await context.call(`get_${entity.noun}`, { [entity.argument]: number })));
  },
};

/** Undoes an update with another, which sends back the values read just before it. */
export function restoring(entity: Entity, fields: Fields): Capture {
  const byWireName = new Map(Object.entries(fields).map(([name, field]) => [wireName(name, field), { name, field }]));
  return async (args, context) => {
    const number = args[entity.argument];
    const read = { tool: readState.name, arguments: { kind: entity.kind, number } };
    const current = objectOf(await context.call(read.tool, read.arguments));
    const sent = comparable(objectOf(args.body));
    const restore: JsonObject = { [entity.argument]: number };
    const [before, after]: [JsonObject, JsonObject] = [{}, {}];
    const caveats: string[] = [];

    for (const wire of Object.keys(sent)) {
      const { name, field } = byWireName.get(wire) ?? { name: wire, field: CUSTOM_PROPERTIES };
      const stored = Object.hasOwn(current, wire) ? current[wire] : undefined;
      // A switch that was never set is off.
      const old = stored ?? (field.schema.type === "boolean" ? "false" : undefined);
      if (field.secret || isMasked(String(old))) caveats.push(`${name} is secret, so it keeps its new value.`);
      else if (!isGiven(old)) caveats.push(`${name} was not set and cannot be cleared, so it keeps its new value.`);
      else {
        if (field !== CUSTOM_PROPERTIES) restore[name] = asArgument(String(old), field);
        else restore.custom_properties = { ...objectOf(restore.custom_properties), [name]: old };
        before[wire] = old;
        after[wire] = sent[wire];
      }
    }
    if (Object.keys(before).length === 0) return undefined;
    return { tool: `update_${entity.noun}`, arguments: restore, caveats, change: { read, before, after } };
  };
}

/** NetLicensing stores text, and respells some of it: a price of 12 comes back as `12.00`, and a date in full. */
function comparable(values: JsonObject): JsonObject {
  const scalars = Object.entries(values).filter(([, value]) => typeof value !== "object");
  return Object.fromEntries(scalars.map(([name, value]) => [name, respelled(name, String(value))]));
}

function respelled(name: string, value: string): string {
  if (name === "price") return String(numberOf(value) ?? value);
  if (name === "startDate" || name === "dateClosed") return new Date(value).toJSON() ?? value;
  return value;
}

function asArgument(value: string, { schema }: Field): Json {
  if (schema.type === "boolean") return value.toLowerCase() === "true";
  if (schema.type === "array") return value.split(",");
  return schema.type === "string" ? value : (numberOf(value) ?? value);
}
