import { type CodeTool, type Json, type JsonObject, mask, type ToolContext } from "../../index.ts";
import { about, member, numberField, read, updateTool } from "./declare.ts";
import { type Entity, labelOf } from "./entities.ts";
import { asOutcome, demoTag } from "./envelope.ts";
import { type Fields, flag, wireName } from "./fields.ts";
import { objectOf, objectsOf } from "./reply.ts";
import { toText } from "./text.ts";

/** What a delete would take with it. */
interface Impact {
  affected: JsonObject;
  samples: JsonObject;
}

type ImpactReader = (target: JsonObject, context: ToolContext) => Impact | Promise<Impact>;

const CASCADE: Fields = { force_cascade: flag("Also delete everything under it. Only when the user asks for that.") };

/** Declares a delete tool, and the `preview_` tool that shows what it would remove. */
export function deleteTools(entity: Entity, description: string, impact: ImpactReader): CodeTool[] {
  const name = `delete_${entity.noun}`;
  const tool: CodeTool = {
    name,
    description: `${description} It cannot be undone, and needs confirmation.`,
    effect: "destructive",
    ...about(entity, { ...numberField(entity), ...(!entity.secretNumber && CASCADE) }),
    request: (args) => ({
      method: "DELETE",
      ...member(entity, args),
      query: args.force_cascade === true ? { forceCascade: true } : {},
    }),
    preview: async (args, context) => ({
      operation: name,
      target: targetOf(entity, args),
      ...(args.force_cascade === true && { force_cascade: true }),
      ...(await impact(
        { ...(await read(entity, args[entity.argument], context)), number: args[entity.argument] },
        context,
      )),
    }),
    present: asOutcome((args) => ({
      type: entity.kind,
      number: targetOf(entity, args),
      deleted: true,
      summary: `Deleted ${labelOf(entity)} ${targetOf(entity, args)}.`,
    })),
  };
  return [twinOf(tool, `what deleting a ${labelOf(entity)} would affect`), tool];
}

/**
 * Declares an update tool that needs confirmation when it sets one of the `guarded` arguments, and the `preview_` tool
 * that shows what it would change.
 */
export function guardedUpdateTools(entity: Entity, description: string, fields: Fields, guarded: string[]): CodeTool[] {
  const wireNames = (matches: (name: string) => boolean | undefined): string[] =>
    Object.entries(fields).flatMap(([name, field]) => (matches(name) ? wireName(name, field) : []));
  const secrets = wireNames((name) => fields[name]?.secret);
  const update = updateTool(entity, `${description} Changing ${guarded.join(" or ")} needs confirmation.`, fields);
  const tool: CodeTool = {
    ...update,
    confirm: { fields: wireNames((name) => guarded.includes(name)).map((wire) => `body.${wire}`) },
    async preview(args, context) {
      const current = new Map(Object.entries(await read(entity, args[entity.argument], context)));
      const changes = Object.entries(objectOf(args.body)).map(([field, value]) => ({
        field,
        from: shown(current.get(field)),
        to: secrets.includes(field) ? mask(toText(value)) : shown(value),
      }));
      return { operation: update.name, target: targetOf(entity, args), changes };
    },
  };
  return [twinOf(tool, `each field that updating a ${labelOf(entity)} would change`), tool];
}

/** How many children a list tool finds, and the first few of their numbers. */
export async function childrenOf(
  child: Entity,
  scope: JsonObject,
  context: ToolContext,
): Promise<{ count: Json; sample: Json }> {
  const list = objectOf(await context.call(`list_${child.noun}s`, { ...scope, filter: "items=100" }));
  const items = objectsOf(list.items);
  return { count: list.total ?? items.length, sample: items.slice(0, 3).map(({ number }) => number ?? null) };
}

function twinOf({ name, tags, input, secretArguments }: CodeTool, shows: string): CodeTool {
  return {
    name: `preview_${name}`,
    description: `Shows ${shows}, and changes nothing. Gives the token that confirms netlicensing_${name} with the same arguments.`,
    effect: "read",
    tags,
    input,
    secretArguments,
    async run(args, context) {
      const { token, expiresAt, detail } = await context.preview(name, args);
      const next = token
        ? `If they agree, call netlicensing_${name} with the same arguments and this token as confirm_token.`
        : `Then call netlicensing_${name} with the same arguments, which a person has to approve.`;
      return {
        ...objectOf(detail),
        confirmation_token: token,
        expires_at: expiresAt,
        instructions: `Nothing has changed. Show this to the user. ${next}`,
        ...demoTag(context),
      };
    },
  };
}

function targetOf(entity: Entity, args: JsonObject): string {
  const number = toText(args[entity.argument]);
  return entity.secretNumber ? mask(number) : number;
}

function shown(value: Json | undefined): string | null {
  return value === undefined || value === null ? null : toText(value);
}
