// What the owner's API, the console and the consent page share when they take a strategy.

import type { ConnectorAccess } from "../core/scope.ts";
import { draftOf, isNoStrategy } from "../pipeline/policy/draft.ts";
import { savedStrategy } from "../pipeline/policy/save.ts";
import type { TenantRef } from "../state/tenant-stub.ts";
import type { StrategyProblem } from "../strategy/types.ts";
import { HttpError } from "./http/http-error.ts";

/** The text of the tenant's strategy, or of a key's or a grant's. */
export async function strategyText(ref: TenantRef, key?: string): Promise<string> {
  const text = await savedStrategy(ref, key);
  if (text === undefined) throw new HttpError(404, "There is no such key or grant. It may have been revoked.");
  return text;
}

/** The stored form of the strategy that a new key or grant begins with, so that it never runs without it. */
export async function firstStrategy(scope: ConnectorAccess, text: string): Promise<string | undefined> {
  if (text.trim() === "") return undefined;
  // Browsers send every line break as CRLF.
  const draft = await draftOf(scope, text.replaceAll("\r\n", "\n"), "key");
  const none = { line: 1, message: "This has no rule. Rules go in a list under a Guardrails heading." };
  const problems = draft.problems.length === 0 && isNoStrategy(draft) ? [none] : draft.problems;
  if (problems.length > 0) throw rejected(problems, "No access was given.");
  return draft.stored;
}

export function rejected(problems: StrategyProblem[], consequence: string): HttpError {
  return new HttpError(
    400,
    [...problems.map(({ line, message }) => `line ${line}: ${message}`), consequence].join("\n"),
  );
}
