import { descriptionLine, shorten } from "../../lib/schema/publish-text.ts";
import type { ApiOperation } from "../openapi/operations.ts";

const LONGEST_TITLE = 100;
const LONGEST_DESCRIPTION = 400;

/** What the model reads about an operation: its summary, then as much of its description as is worth the tokens. */
export function describeOperation(operation: ApiOperation, name: string): { title: string; description: string } {
  const summary = descriptionLine(operation.summary).replace(/\.$/, "");
  const details = descriptionLine(operation.description);
  const isRepeated = details.toLowerCase().includes(summary.toLowerCase());
  const text = isRepeated ? details : `${summary}${/[!?]$/.test(summary) ? "" : "."} ${details}`.trim();
  const warning = operation.deprecated && !/deprecated/i.test(text.slice(0, 100)) ? "Deprecated. " : "";
  return {
    title: shorten(summary, LONGEST_TITLE) || titleOf(name),
    description: shorten(warning + (text || operation.route), LONGEST_DESCRIPTION),
  };
}

export function titleOf(name: string): string {
  return name.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}

export function firstSentence(markup: string, length: number): string {
  return shorten(descriptionLine(markup).replace(/(?<=[a-z]{2}[.!?]) [A-Z].*/, ""), length);
}
