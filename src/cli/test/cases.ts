// Reads STRATEGY.test.yaml.

import { isSeq, LineCounter, parseDocument } from "yaml";
import { decodeText, readBytes } from "../../compile/read.ts";
import { messageOf, UserError } from "../../compile/user-error.ts";
import { isObject, type Json, type JsonObject, toText } from "../../lib/json.ts";
import { didYouMean } from "../../lib/nearest.ts";

export const CASES_FILE = "STRATEGY.test.yaml";

const VERDICTS = ["allowed", "confirm", "approve", "refused"] as const;
const KEYS = ["tool", "arguments", "before", "at", "expect"];
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-]\d\d:?\d\d))?$/i;

/** What a parser's message does not say. */
const SLIPS: [RegExp, string][] = [
  [/^\s*```/, " Remove the Markdown code fence."],
  [/^ *\t/m, " Indent with spaces, and not tabs."],
  [/\u00a0/, " The file has no-break spaces, where YAML needs plain ones."],
];

export type Verdict = (typeof VERDICTS)[number];

export interface TestCase {
  line: number;
  tool: string;
  arguments: JsonObject;
  /** What the upstream answers to any read that is made on the call's behalf. */
  before?: Json;
  at?: number;
  expect: Verdict;
}

export async function readCases(path: string): Promise<TestCase[]> {
  const lineCounter = new LineCounter();
  const text = decodeText(await readBytes(path), path).replace(/\r\n?/g, "\n");
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const [, hint = ""] = SLIPS.find(([sign]) => sign.test(text)) ?? [];
    const reason = error.code === "MULTIPLE_DOCS" ? "a second document starts here" : error.message;
    throw new UserError(`${path}, line ${lineAt(error.pos[0])}: This is not valid YAML: ${reason}.${hint}`);
  }
  const list = document.contents;
  if (!isSeq(list) || list.items.length === 0)
    throw new UserError(`${path} has no cases. Write a list, with items such as "- { tool: NAME, expect: allowed }".`);
  let values: Json[];
  try {
    values = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 10_000 })));
  } catch (cause) {
    throw new UserError(`${path} is not valid YAML: ${messageOf(cause).replace(/\n[\s\S]*/, "")}.`);
  }
  const problems: string[] = [];
  const cases = values.flatMap((value, index) => {
    const line = lineAt(list.items[index]?.range[0]);
    const read = caseOf(value, line);
    if (typeof read !== "string") return read;
    problems.push(`${path}, line ${line}: ${read}`);
    return [];
  });
  if (problems.length > 0) throw new UserError(problems.join("\n"));
  return cases;
}

/** A case, or what is wrong with it. */
function caseOf(value: Json, line: number): TestCase | string {
  if (!isObject(value)) return "A case has the keys tool, arguments and expect.";
  const unknown = Object.keys(value).find((key) => !KEYS.includes(key));
  if (unknown !== undefined)
    return `${JSON.stringify(unknown)} is not a key of a case.${didYouMean(unknown, KEYS) || ` The keys are ${KEYS.join(", ")}.`}`;
  const { tool, before } = value;
  const args = value.arguments ?? {};
  if (typeof tool !== "string" || tool.trim() === "") return "tool must be a tool's name.";
  if (!isObject(args)) return "arguments must be a mapping of names to values.";
  const said = toText(value.expect ?? "").trim();
  const expect = VERDICTS.find((verdict) => verdict === said.toLowerCase());
  if (!expect) return `expect must be allowed, confirm, approve or refused.${didYouMean(said, VERDICTS)}`;
  const at = (value.at ?? undefined) === undefined ? undefined : timeOf(toText(value.at));
  if (Number.isNaN(at))
    return "at must be a time with its offset, such as 2026-03-02T10:00+01:00 or 2026-03-02T09:00Z.";
  return { line, tool: tool.trim(), arguments: args, before: before ?? undefined, at, expect };
}

function timeOf(text: string): number {
  const [, day = "", time = "00:00", zone = "Z"] = TIME.exec(text.trim()) ?? [];
  // `Date` reads 30 February as a day in March.
  if (new Date(day).getUTCDate() !== Number(day.slice(8))) return Number.NaN;
  return Date.parse(`${day}T${time}${/^[+-]/.test(zone) ? zone.replace(/:?(\d\d)$/, ":$1") : "Z"}`);
}
