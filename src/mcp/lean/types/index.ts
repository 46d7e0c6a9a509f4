import { redactedPaths, redactorFor, unmaskedPaths } from "../../../connectors/redactor.ts";
import type { Tool } from "../../../core/connector.ts";
import type { TenantAccess } from "../../../core/scope.ts";
import type { Field } from "../../../lib/outline/outline.ts";
import { objectsIn } from "../../../lib/outline/outline.ts";
import { outlineSchema } from "../../../lib/outline/outliner.ts";
import { NOWHERE, positionOf } from "../../../lib/redaction/positions.ts";
import { tokensAtMost } from "../budget.ts";
import type { Extent } from "./extent.ts";
import type { Declared } from "./shared.ts";
import { comment, propertyName } from "./syntax.ts";
import { type Subject, writeType } from "./writer.ts";

/** An extent, and the most tokens for which it is chosen. */
type Attempt = Extent & { tokens: number };

const ARGUMENTS: Attempt[] = [
  { whole: 6, brief: 0, fields: 150, values: 40, text: 120, tokens: 900 },
  { whole: 6, brief: 0, fields: 150, values: 40, text: 60, tokens: 1500 },
  { whole: 6, brief: 0, fields: 150, values: 20, text: 0, tokens: 1800 },
  { whole: 3, brief: 0, fields: 150, values: 20, text: 0, tokens: 1800 },
  { whole: 2, brief: 0, fields: 150, values: 12, text: 0, tokens: 1800 },
  { whole: 1, brief: 0, fields: 150, values: 12, text: 0, tokens: 1800 },
  { whole: 1, brief: 0, fields: 60, values: 4, text: 0, tokens: Infinity },
];

const SMALL_REPLY: Attempt = { whole: 4, brief: 0, fields: 100, values: 20, text: 0, tokens: 250 };
const RECORD_ALONE: Attempt[] = [
  { whole: 1, brief: 0, fields: 100, values: 12, text: 0, tokens: 1000 },
  { whole: 1, brief: 0, fields: 60, values: 8, text: 0, tokens: 1200 },
  { whole: 1, brief: 0, fields: 12, values: 4, text: 0, tokens: Infinity },
];
/** A script filters what it reads by fields of all kinds, and seldom wants more of a write's reply than its id. */
const WRITE_REPLY: Attempt[] = [SMALL_REPLY, ...RECORD_ALONE];
/** An edit gives back the record, whose other fields are in the type of the tool that reads it. */
const EDIT_REPLY: Attempt[] = [SMALL_REPLY, { whole: 0, brief: 1, fields: 12, values: 8, text: 0, tokens: Infinity }];
const READ_REPLY: Attempt[] = [
  // The next attempt still shows a small object whole, and cuts only one such as a user with twenty fields.
  { ...SMALL_REPLY, tokens: 180 },
  { whole: 1, brief: 2, fields: 100, values: 20, text: 0, tokens: 800 },
  { whole: 1, brief: 1, fields: 100, values: 12, text: 0, tokens: 1300 },
  { whole: 1, brief: 1, fields: 60, values: 8, text: 0, tokens: 1500 },
  ...RECORD_ALONE,
];

/** TypeScript that declares one tool as a script calls it. */
export function typesOf(scope: TenantAccess, tool: Tool): string {
  const subject = argumentsOf(tool);
  const fields = objectsIn(subject.root).flatMap((id) => subject.fieldsOf(id) ?? []);
  const args = fitted(subject, ARGUMENTS, []);
  const reply = replyOf(scope, tool, args.names);
  const parameter = `args${fields.some(([, , isRequired]) => isRequired) ? "" : "?"}: ${args.type}`;
  const method = `${propertyName(tool.name)}(${parameter}): Promise<${reply.type}>`;
  const hasNumbers = /(?:^|[ (|])number\b(?!\??:)/.test([reply.type, ...reply.declarations].join(" "));
  const notes = hasNumbers ? ["// Integers past 2^53 are strings"] : [];
  return [`declare const tools: { ${method} }`, ...args.declarations, ...reply.declarations, ...notes].join("\n");
}

function argumentsOf({ name, route = "", title, detail, definition }: Tool): Subject {
  // The full schema keeps what a lock holds back, so that rules can still name it. The published one does not.
  const schema = detail.heldFields ? detail.published : detail.input;
  const { root, fieldsOf } = outlineSchema({ type: "object", ...schema }, "request", definition);
  const aliases = new Map(Object.entries(detail.aliases ?? {}).map(([alias, own]) => [own, alias]));
  const published = ([own, ...rest]: Field): Field => [aliases.get(own) ?? own, ...rest];
  return {
    root,
    fieldsOf: (id) => (objectsIn(root).includes(id) ? fieldsOf(id)?.map(published) : fieldsOf(id)),
    positions: NOWHERE,
    context: `${name} ${route} ${title}`.slice(0, 500),
  };
}

function replyOf(scope: TenantAccess, tool: Tool, taken: string[]): Declared {
  const { connector, rules, detail, effect } = tool;
  const isReshaped = (rules.present ?? connector.config.present) !== undefined;
  const reply = isReshaped ? undefined : tool.reply?.();
  if (!reply || reply.root === "unknown")
    return { type: `unknown ${comment("not described")}`, declarations: [], names: [] };
  const { names } = redactorFor(scope, connector, rules, detail.tokenFields);
  const declared = (detail.secretFields ?? []).map((name) => positionOf(`**.${name}`, "mask_text"));
  const positions = [...redactedPaths(rules), ...unmaskedPaths(connector, rules), ...declared];
  const subject: Subject = { ...reply, positions, treatment: (name) => names.treatment(name) };
  if (effect === "read" || detail.readsWhen) return fitted(subject, READ_REPLY, taken);
  const isEdit = detail.reader !== undefined && tool.route?.endsWith("}");
  return fitted(subject, isEdit ? EDIT_REPLY : WRITE_REPLY, taken);
}

/** The first attempt that fits its tokens. */
function fitted(subject: Subject, [attempt, ...others]: Attempt[], taken: string[]): Declared {
  const written = writeType(subject, attempt as Attempt, taken);
  const fits = tokensAtMost([written.type, ...written.declarations].join("\n")) <= (attempt as Attempt).tokens;
  return fits || others.length === 0 ? written : fitted(subject, others, taken);
}
