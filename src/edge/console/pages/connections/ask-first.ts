// The pages that ask before a key or an app is revoked, or a credential removed.

import { connectionsOf } from "../../../../connectors/vault/connections.ts";
import { type IssuedKey, listKeys } from "../../../auth/issued-keys.ts";
import { type Grant, listGrants } from "../../../oauth/grants.ts";
import { form } from "../../session/forms.ts";
import { type Html, html, type Part } from "../../ui/html.ts";
import { code, facts, heading, hidden, notice, time, visible } from "../../ui/parts.ts";
import { framed, type PageRequest } from "../frame.ts";

const CONNECTIONS = "/console/connections";
const HISTORY_STAYS = "What it has already done stays as it is.";

interface Question {
  title: string;
  /** The target, in the words that its list uses. */
  name: string;
  facts: [name: string, value: Part][];
  /** What will stop. */
  effect: Part;
  /** The hidden field that names the target, and the button. */
  confirm: Html;
}

/**
 * A link to the page that asks. It belongs at the right of its row, and that page's button is at the left, so that the
 * second click of a double click cannot confirm.
 */
export function askLink(action: "revoke" | "remove", id: string, name: string): Html {
  const href = `${CONNECTIONS}?${new URLSearchParams({ [action]: id })}`;
  return html`<a class="button small danger" href="${href}">${action === "revoke" ? "Revoke" : "Remove"}<span class="unseen"> ${name}</span></a>`;
}

export function activityLink(id: string, name: string): Html {
  return html`<a href="/console?${new URLSearchParams({ key: id }).toString()}">Activity<span class="unseen"> of ${name}</span></a>`;
}

/** `id` is a key's or a grant's. */
export async function revokePage(request: PageRequest, id: string): Promise<Response> {
  const [keys, grants] = await Promise.all([listKeys(request.scope), listGrants(request.scope)]);
  const key = keys.find((each) => each.id === id);
  if (key) return ask(request, aboutKey(request, key));
  const grant = grants.find((each) => each.id === id);
  if (grant) return ask(request, aboutGrant(grant));
  const about = "It has been revoked already, or belongs to another account. An API's own key is revoked at that API.";
  return gone(request, "There is no such key or app", about);
}

export async function removePage(request: PageRequest, id: string): Promise<Response> {
  const connection = (await connectionsOf(request.scope)).find((each) => each.id === id);
  if (!connection?.stored) return gone(request, "There is no such credential", "It may have been removed already.");
  const { source, stored } = connection;
  const isSignIn = stored.kind === "oauth";
  const stops =
    source === "caller"
      ? `Every agent key and app that uses it will stop reaching ${visible(id)}. One that was made with another API key, or a client that sends the API's own, is not affected.`
      : `No agent will be able to use this credential for ${visible(id)}, and tools that need it will be refused.`;
  const after = isSignIn
    ? "To use it again, sign in again."
    : "The key itself stays valid at its API, and you can store it again.";
  return ask(request, {
    title: "Remove this credential?",
    name: id,
    facts: [[isSignIn ? "Signed in" : "Stored", time(stored.storedAt)]],
    effect: `${stops} ${after}`,
    confirm: html`${hidden("connector", id)}<button name="do" value="remove" class="danger">Remove</button>`,
  });
}

function aboutKey({ scope }: PageRequest, { id, role, label, createdAt }: IssuedKey): Question {
  const signsOut =
    role === "owner" &&
    (scope.caller.id === id
      ? html` <strong>You are signed in with this key, and will be signed out.</strong>`
      : " Anyone who signed in here with it will be signed out.");
  return {
    title: "Revoke this key?",
    name: label || "No label",
    facts: [
      ["Id", code(id)],
      ["Role", role === "owner" ? "Owner" : "Agent"],
      ["Issued", time(createdAt)],
    ],
    effect: html`Every client that uses this key will be refused within five seconds, and the key cannot be restored.
      ${HISTORY_STAYS}${signsOut}`,
    confirm: html`${hidden("key", id)}<button name="do" value="revoke" class="danger">Revoke</button>`,
  };
}

function aboutGrant({ id, client, host, createdAt }: Grant): Question {
  return {
    title: "Revoke this app?",
    name: client,
    facts: [
      ["Id", code(id)],
      ["Access goes to", code(host)],
      ["Allowed", time(createdAt)],
    ],
    effect: `This app will be refused within five seconds, until you allow it again. ${HISTORY_STAYS}`,
    confirm: html`${hidden("grant", id)}<button name="do" value="revoke_grant" class="danger">Revoke</button>`,
  };
}

function ask(request: PageRequest, question: Question): Promise<Response> {
  const { title, name, effect, confirm } = question;
  const body = html`${heading(title)}
    <div class="card">
      ${facts([["Name", html`<strong><bdi>${visible(name)}</bdi></strong>`], ...question.facts])}
      ${notice("warn", effect)}
      ${form(request.token, CONNECTIONS, html`${confirm}<a class="button" href="${CONNECTIONS}">Cancel</a>`, "row")}
    </div>`;
  return framed(request, { section: "Connections", title, body, width: "medium" });
}

function gone(request: PageRequest, title: string, about: string): Promise<Response> {
  const body = [heading(title, about), html`<p><a class="button" href="${CONNECTIONS}">Back to Connections</a></p>`];
  return framed(request, { section: "Connections", title, body, status: 404, width: "medium" });
}
