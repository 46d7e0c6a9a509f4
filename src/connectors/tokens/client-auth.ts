import { base64 } from "../../lib/bytes.ts";
import { objectOf, toText, tryParseJson } from "../../lib/json.ts";
import { ISSUER_TIMEOUT } from "./refresh.ts";

export interface ClientSecret {
  id: string;
  secret: string;
}

/** Errors that an issuer gives only to a client that it has recognised. */
const PAST_AUTHENTICATION = ["invalid_grant", "invalid_scope", "invalid_target"];

/** The part after `Basic`. RFC 6749, section 2.3.1, has both halves escaped first. */
export function basicOf({ id, secret }: ClientSecret): string {
  return base64([id, secret].map(encodeURIComponent).join(":"));
}

/** Whether an answer to Basic may only mean that the secret belongs in the form. */
export async function mayWantForm(answer: Response): Promise<boolean> {
  if (![400, 401, 403].includes(answer.status)) return false;
  const { error } = objectOf(tryParseJson(await answer.clone().text()));
  return !PAST_AUTHENTICATION.includes(toText(error));
}

/**
 * Posts a form to a token endpoint as a client with a secret. Every issuer must take the secret as Basic, but many take
 * it only in the form, and no description says which. So a refusal of the first is followed by the second.
 */
export async function postAsClient(
  send: (url: string, init: RequestInit) => Promise<Response>,
  url: string,
  fields: URLSearchParams,
  client: ClientSecret,
): Promise<Response> {
  // One limit covers both requests, so that they end well within a refresh's lease.
  const init = { method: "POST", signal: AbortSignal.timeout(ISSUER_TIMEOUT) };
  const headers = { accept: "application/json", "content-type": "application/x-www-form-urlencoded" };
  const form = new URLSearchParams(fields);
  form.delete("client_id");
  const authorization = `Basic ${basicOf(client)}`;
  const first = await send(url, { ...init, headers: { ...headers, authorization }, body: form.toString() });
  if (!(await mayWantForm(first))) return first;
  form.set("client_id", client.id);
  form.set("client_secret", client.secret);
  return send(url, { ...init, headers, body: form.toString() });
}
