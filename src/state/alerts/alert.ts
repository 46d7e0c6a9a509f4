import { type Actor, nameOf } from "../../core/actor.ts";
import { oneLine } from "../../lib/text.ts";

/** Something that a person should hear of at once. All of its text is redacted. */
export interface Alert {
  type: "approval.requested" | "write.unknown" | "write.partial" | "limit.reached" | "tool.changed";
  tool: string;
  by?: Actor;
  request?: string;
  action?: string;
  /** The id of the request that waits. */
  approval?: string;
  reason?: string;
}

export type Recipient = "operator" | "owner";

/** Where an alert comes from. */
export interface Source {
  tenant: string;
  /** This deployment's address. */
  origin: string;
}

const WORDS: Record<Alert["type"], { headline: string; link: string }> = {
  "approval.requested": { headline: "A write is waiting for approval", link: "See it" },
  "write.unknown": { headline: "A write may or may not have happened", link: "Check it" },
  "write.partial": { headline: "A write was only partly done", link: "Check it" },
  "limit.reached": { headline: "A limit was reached, and a call was refused", link: "See the activity" },
  "tool.changed": { headline: "A remote server's tool is held back", link: "See the activity" },
};

/** The JSON that a webhook gets. */
export function bodyOf(alert: Alert, recipient: Recipient, source: Source): string {
  const { type, ...facts } = alert;
  const url = pageOf(alert, recipient, source);
  const text = textOf(alert, url, recipient === "operator" ? source.tenant : undefined);
  const timestamp = new Date(Date.now()).toISOString();
  return JSON.stringify({ type, timestamp, text, data: { tenant: source.tenant, ...facts, url } });
}

function pageOf({ action, approval }: Alert, recipient: Recipient, { origin, tenant }: Source): string {
  const base = recipient === "owner" ? `${origin}/console` : `${origin}/admin/tenants/${encodeURIComponent(tenant)}`;
  if (action !== undefined) return `${base}/activity/${action}`;
  return approval !== undefined && recipient === "owner" ? `${base}/approvals/${approval}` : base;
}

function textOf({ type, tool, by, request, reason }: Alert, url: string, tenant: string | undefined): string {
  const what = [literal(tool), request && request !== tool && `(${literal(request)})`];
  const who = [
    by && `by ${nameOf(by) ? literal(nameOf(by) ?? "") : `key ${literal(by.key)}`}`,
    tenant && `for ${literal(tenant)}`,
  ];
  const { headline, link } = WORDS[type];
  const first = `${headline}: ${[...what, ...who].filter(Boolean).join(" ")}.`;
  return [first, reason && literal(reason), `${link}: ${url}`].filter(Boolean).join("\n");
}

/**
 * Someone else's text, as a code span in Slack's markup. There it cannot mention a channel, hide a link behind other
 * words or start a line of its own.
 */
function literal(text: string): string {
  const escaped = oneLine(text, 300).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return `\`${escaped.replaceAll("`", "'")}\``;
}
