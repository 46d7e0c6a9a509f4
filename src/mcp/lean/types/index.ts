import { redactedPaths, redactorFor } from "../../../connectors/redactor.ts";
import type { Tool } from "../../../core/connector.ts";
import type { TenantAccess } from "../../../core/scope.ts";
import type { Field } from "../../../lib/outline/outline.ts";
import { objectsIn } from "../../../lib/outline/outline.ts";
import { outlineSchema } from "../../../lib/outline/outliner.ts";
import { NOWHERE } from "../../../lib/redaction/positions.ts";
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
const READ_REPLY: Attempt[] = [
  SMALL_REPLY,
  { whole: 1, brief: 2, fields: 100, values: 20, text: 0, tokens: 800 },
  { whole: 1, brief: 1, fields: 100, values: 12, text: 0, tokens: 1300 },
  { whole: 1, brief: 1, fields: 60, values: 8, text: 0, tokens: 1500 },
  ...RECORD_ALONE,
];

/** A TypeScript module that declares one tool as a script calls it. */
export function typesOf(scope: TenantAccess, tool: Tool): string {
  const subject = argumentsOf(tool);
  const fields = objectsIn(subject.root).flatMap((id) => subject.fieldsOf(id) ?? []);
  const args = fitted(subject, ARGUMENTS, []);
  const reply = replyOf(scope, tool, args.names);
  const parameter = `args${fields.some(([, , isRequired]) => isRequired) ? "" : "?"}: ${args.type}`;
  const method = `${propertyName(tool.name)}(${parameter}): Promise<${reply.type}>`;
  return [`export declare const tools: { ${method} }`, ...args.declarations, ...reply.declarations].join("\n");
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
  const subject: Subject = { ...reply, positions: redactedPaths(rules), treatment: (name) => names.treatment(name) };
  return fitted(subject, effect === "read" || detail.readsWhen ? READ_REPLY : WRITE_REPLY, taken);
}

/** The first attempt that fits its tokens. */
function fitted(subject: Subject, [attempt, ...others]: Attempt[], taken: string[]): Declared {
  const written = writeType(subject, attempt as Attempt, taken);
  const fits = tokensAtMost([written.type, ...written.declarations].join("\n")) <= (attempt as Attempt).tokens;
  return fits || others.length === 0 ? written : fitted(subject, others, taken);
}
