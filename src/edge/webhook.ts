import { Buffer } from "node:buffer";
import { actorOf } from "../core/actor.ts";
import type { VaultAccess } from "../core/scope.ts";
import { isOwnUrl, mayBeNamedBy } from "../lib/hosts.ts";
import { WEBHOOK_ID, webhooks } from "../state/alerts/webhook.ts";
import { HttpError } from "./http/http-error.ts";

const LONGEST_URL = 2000;

/** Stores where a tenant's alerts go, in place of any earlier URL, and gives the new secret that signs them. */
export async function setWebhook(scope: VaultAccess, given: string): Promise<string> {
  const url = given.length <= LONGEST_URL && !/\s/.test(given) ? URL.parse(given) : null;
  if (!url) throw new HttpError(400, `Send one URL of up to ${LONGEST_URL} characters, as the body.`);
  if (url.username || url.password) throw new HttpError(400, "The URL may not hold a user name or a password.");
  if (isOwnUrl(url, scope.origin, scope.deployment.config.hosts))
    throw new HttpError(400, "That URL is this deployment's own.");
  if (!mayBeNamedBy(url, new URL(scope.origin).hostname))
    throw new HttpError(400, "The URL must be https, on a public host name.");
  const secret = `whsec_${Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("base64")}`;
  const event = { type: "webhook.set", by: actorOf(scope.caller) } as const;
  await webhooks.put(scope, WEBHOOK_ID, { meta: null, secret: { url: url.href, secret } }, { event });
  return secret;
}

/** Says whether there was one. */
export async function removeWebhook(scope: VaultAccess): Promise<boolean> {
  return (await webhooks.take(scope, WEBHOOK_ID, { type: "webhook.removed", by: actorOf(scope.caller) })) !== undefined;
}
