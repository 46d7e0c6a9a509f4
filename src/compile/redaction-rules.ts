// Warnings about rules of redaction that do not do what the operator is likely to have meant.

import type { ConnectorConfig } from "../core/config/types.ts";
import { didYouMean } from "../lib/nearest.ts";
import { splitPath } from "../lib/paths.ts";
import type { ApiOperation } from "./openapi/operations.ts";
import type { Replies } from "./openapi/replies.ts";
import type { DraftTool } from "./tools/draft.ts";

type Warn = (text: string) => void;

/**
 * Warns of a path that no reply declares, since a misspelt path does nothing. It is not an error, because replies often
 * hold secrets that their description leaves out.
 */
export function warnOfStrayPaths({ operation, rules }: DraftTool, replies: Replies, warn: Warn): void {
  if (!operation) return;
  const redacted = (rules.redact ?? []).map((rule) => (typeof rule === "string" ? rule : rule.path));
  const shown = Array.isArray(rules.showOnce) ? rules.showOnce : [];
  for (const path of [...redacted, ...shown, ...pathsAmong(rules.unmask, [operation], replies)]) {
    const stray = replies.strayIn(operation, keysOf(path));
    const hint = stray && didYouMean(stray.key, stray.known);
    if (hint) warn(`${operation.route}: its reply declares no ${stray.key}, so ${path} may match nothing.${hint}`);
  }
}

/** The same for the connector's `unmask`, where a path is right if it fits the reply of any operation. */
export function warnOfStrayUnmask(
  { unmask }: ConnectorConfig,
  all: ApiOperation[],
  replies: Replies,
  warn: Warn,
): void {
  const described = unmask ? all.filter((operation) => replies.textFields([operation]).length > 0) : [];
  for (const path of pathsAmong(unmask, described, replies)) {
    const keys = keysOf(path);
    const strays = described.map((operation) => replies.strayIn(operation, keys));
    if (strays.includes(undefined)) continue;
    // The replies that follow the path furthest have the key that was meant.
    const key = keys.findLast((each) => strays.some((stray) => stray?.key === each)) ?? "";
    const hint = didYouMean(
      key,
      strays.flatMap((stray) => (stray?.key === key ? stray.known : [])),
    );
    if (hint) warn(`No reply declares ${key} there, so ${path} in unmask may match nothing.${hint}`);
  }
}

/** Warns of rules whose mistake shows without a description. */
export function warnOfOddRules(config: ConnectorConfig, warn: Warn): void {
  const holders = [config, ...Object.values(config.operations ?? {}), ...(config.tools ?? [])];
  for (const entry of holders.flatMap((holder) => (holder === false ? [] : (holder.unmask ?? [])))) {
    if (!/^[$*.[\]]+$/.test(entry)) continue;
    warn(
      `unmask has "${entry}", which names no field, and shows every secret in the places that it matches. List the fields instead.`,
    );
  }
  for (const rule of config.redact ?? []) {
    if (typeof rule === "string" || !("personal" in rule) || !/[.[]/.test(rule.name)) continue;
    warn(
      `redact has the name "${rule.name}", which matches only a key that is spelt so. For a field inside another, put { path, personal: true } in an operation's redact.`,
    );
  }
}

/** An entry of `unmask` with several parts is a path, unless a reply has a field of that very name, such as `tls.key`. */
function pathsAmong(unmask: string[] | undefined, operations: ApiOperation[], replies: Replies): string[] {
  return (unmask ?? []).filter((entry) => /[.[]/.test(entry) && !replies.textFields(operations).includes(entry));
}

function keysOf(path: string): string[] {
  return splitPath(path.replace(/\[\*?\]/g, ""));
}
