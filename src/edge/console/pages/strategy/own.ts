// The parts of other pages that deal with a key's or a grant's own strategy.

import { counted } from "../../../../lib/text.ts";
import { readStored } from "../../../../pipeline/policy/strategies.ts";
import type { TenantRef } from "../../../../state/tenant-stub.ts";
import { parseStrategy } from "../../../../strategy/parse.ts";
import { listKeys } from "../../../auth/issued-keys.ts";
import { listGrants } from "../../../oauth/grants.ts";
import { type Html, html } from "../../ui/html.ts";
import { field } from "../../ui/parts.ts";

const EXAMPLE = "## Guardrails\n- allowed_operations: list_*, get_*";

export function strategyPath(key?: string): string {
  return key === undefined ? "/console/strategy" : `/console/strategy?${new URLSearchParams({ key })}`;
}

export async function agentName(ref: TenantRef, id: string): Promise<string> {
  const key = (await listKeys(ref)).find((each) => each.id === id);
  return (key ? key.label : (await listGrants(ref)).find((each) => each.id === id)?.client) || id;
}

/** `stored` is the strategy in its stored form. */
export function strategyLink(id: string, name: string, stored = ""): Html {
  const { length } = parseStrategy(readStored(stored).text).strategy.rules;
  const text = length === 0 ? "Add rules" : `${counted(length, "rule")} of its own`;
  return html`<a href="${strategyPath(id)}">${text}<span class="unseen"> for ${name}</span></a>`;
}

/** `sent` is the form as it was posted, so that nothing typed is lost when it is shown again. */
export function ownStrategyField(whom: string, sent?: URLSearchParams): Html {
  const text = sent?.get("strategy") ?? "";
  const input = html`<textarea id="strategy" name="strategy" rows="5" wrap="off" spellcheck="false" autocapitalize="off" placeholder="${EXAMPLE}">\n${text}</textarea>`;
  return html`<details ${text !== "" && "open"}><summary>Rules for ${whom} alone</summary>${field("strategy", "Its own strategy", input)}</details>`;
}
