import type { HttpBody, HttpOperation } from "../../../../core/catalog.ts";
import type { Prepared, Tool } from "../../../../core/connector.ts";
import { InvalidArguments } from "../../../../core/refusal.ts";
import { type JsonObject, objectOf } from "../../../../lib/json.ts";
import { Allowance, TooMuchWork } from "../../../../lib/schema/allowance.ts";
import { Checker } from "../../../../lib/schema/checker.ts";
import { SchemaDocument } from "../../../../lib/schema/document.ts";
import { applyMoves } from "../index.ts";
import { XmlNode } from "./node.ts";
import { parseXml, Unreadable } from "./parse.ts";
import { readXml } from "./read.ts";
import { writeXml } from "./write.ts";

const STEPS = 4_000_000;

/** The arguments to build the request from, in which the body is text, and what the guards are to judge. */
type WithXml = { args: JsonObject } & Pick<Prepared, "guarded" | "unread">;

/** Writes a body that is given as an object, and reads one that is given as text, so that guards always see fields. */
export function withXmlBody(tool: Tool, args: JsonObject, xml: NonNullable<HttpBody["xml"]>): WithXml {
  const { moves = {}, body: described } = tool.detail.http as HttpOperation;
  const intoBody = Object.entries(moves).filter(([, [first]]) => first === "body");
  const argument = intoBody.find(([, keys]) => keys.length === 1)?.[0] ?? "body";
  const { body = described?.required ? {} : undefined, ...others } = applyMoves(args, intoBody);
  if (body === undefined || body === "") return { args };
  const checker = new Checker(new SchemaDocument(xml.schema, tool.definition), new Allowance(STEPS));
  try {
    const root = new XmlNode(checker, xml.schema, { name: xml.name, isRoot: true });
    if (typeof body !== "string") return { args: { ...others, body: writeXml(root, body) } };
    const fields = readXml(root, parseXml(body));
    if (tool.connector.config.strictBody && Object.keys(objectOf(fields)).some((key) => !root.fields.has(key))) {
      throw new Unreadable("has a field that its schema does not list");
    }
    return { args, guarded: { ...args, [argument]: fields } };
  } catch (error) {
    if (error instanceof TooMuchWork) throw new InvalidArguments(`${argument} is too large to be checked as XML.`);
    if (!(error instanceof Unreadable)) throw error;
    const reason = `${argument} cannot be checked, because it ${error.message}`;
    if (configReadsBody(tool)) throw new InvalidArguments(`${reason}. Give it as an object.`);
    return { args, unread: { argument, reason } };
  }
}

/** Whether a setting depends on the body's fields. The rules of a strategy are asked when the call is judged. */
function configReadsBody({ rules, connector: { config }, detail }: Tool): boolean {
  const confirm = typeof rules.confirm === "object" ? rules.confirm : config.confirm;
  const lists = [confirm?.fields, rules.secretArguments, detail.secretFields, detail.heldFields];
  return (
    lists.some((list) => list?.length) || Boolean(rules.budget || rules.guard || config.guard || config.strictBody)
  );
}
