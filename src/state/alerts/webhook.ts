import { Webhook as Signer } from "standardwebhooks";
import { type Env, variable } from "../../core/env.ts";
import { overNetwork } from "../../lib/network.ts";
import { SECOND } from "../../lib/time.ts";
import { RecordSet } from "../record-set.ts";

export interface Webhook {
  url: string;
  secret: string;
}

/** A tenant has at most one, under `WEBHOOK_ID`. Its URL is sealed too, since a chat service's URL is its credential. */
export const webhooks = new RecordSet<null, Webhook>("webhook");
export const WEBHOOK_ID = "alerts";

const TIMEOUT = 10 * SECOND;

export function hasOperatorsWebhook(env: Env): boolean {
  return variable(env, "TOOLWEIR_WEBHOOK_URL") !== undefined;
}

/** The operator's webhook, or a sentence that says what is wrong with its settings. */
export function operatorsWebhook(env: Env): Webhook | string | undefined {
  const [url, secret = ""] = ["TOOLWEIR_WEBHOOK_URL", "TOOLWEIR_WEBHOOK_SECRET"].map((name) => variable(env, name));
  if (url === undefined) return undefined;
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password)
    return "TOOLWEIR_WEBHOOK_URL must be an http or https URL with no password in it.";
  try {
    new Signer(secret);
    return { url, secret };
  } catch {
    return "TOOLWEIR_WEBHOOK_SECRET must be set, in base64, as `openssl rand -base64 32` makes it.";
  }
}

/** Sends one message as Standard Webhooks has it. Gives why it did not arrive, if it did not. */
export async function deliver({ url, secret }: Webhook, id: string, body: string): Promise<string | undefined> {
  const now = new Date(Date.now());
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(now.getTime() / SECOND)),
    "webhook-signature": new Signer(secret).sign(id, now, body),
  };
  // `AbortSignal.timeout` cannot be cleared, and would keep the object awake, and billed, until it had run out.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), TIMEOUT);
  // A redirect is not followed, because its target has passed no check.
  const request = { method: "POST", headers, body, redirect: "manual", signal: late.signal } as const;
  const response = await overNetwork(url, request).catch(() => undefined);
  await response?.body?.cancel().catch(() => {});
  clearTimeout(timer);
  if (!response) return "The receiver did not answer.";
  return response.ok ? undefined : `The receiver answered ${response.status}.`;
}
