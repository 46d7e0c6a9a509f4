import { type Connection, connectionOf, connectionsOf } from "../../../../connectors/vault/connections.ts";
import { clientCredentialsOf, oauthClientOf } from "../../../../core/config/auth.ts";
import { readableError } from "../../../http/http-error.ts";
import { form } from "../../session/forms.ts";
import { type Html, html, type Part } from "../../ui/html.ts";
import { badge, field, hidden, notice, time, visible } from "../../ui/parts.ts";
import type { PageRequest } from "../frame.ts";
import { askLink } from "./ask-first.ts";

/** The connection to the connector with this id, or `undefined` when there is no such connector. */
function lookUp({ scope }: PageRequest, id: string): Promise<Connection | undefined> {
  return connectionOf(scope, id).catch((error: unknown) => {
    if (readableError(error)) return undefined;
    throw error;
  });
}

/** A card for each connector and each stored credential. The one that a link or a form named comes first. */
export async function credentialCards(request: PageRequest): Promise<Part> {
  const { scope, fields } = request;
  const known = await connectionsOf(scope);
  const named = fields.get("connector");
  const picked = named ? await lookUp(request, named) : undefined;
  const listed = picked ? [picked, ...known.filter(({ id }) => id !== picked.id)] : known;
  return [
    Boolean(named) && !picked && notice("warn", "This link names a connector that is not offered here."),
    listed.map((connection, index) => credentialCard(request, connection, index, connection === picked)),
  ];
}

/**
 * A connector with no API description is summed up by the start of its `instructions`, which are written to the model.
 * An owner is not shown those.
 */
function aboutForOwner({ scope }: PageRequest, { id, about }: Connection): string | undefined {
  const config = scope.deployment.config.connectors.find((each) => each.id === id);
  return config && config.openapi === undefined ? undefined : about;
}

function credentialCard(request: PageRequest, connection: Connection, index: number, isPicked: boolean): Html {
  const { token } = request;
  const { id, stored, storable } = connection;
  const about = aboutForOwner(request, connection);
  const { auth } = request.scope.deployment.config.connectors.find((each) => each.id === id) ?? {};
  const input = `credential-${index}`;
  const store = html`${hidden("connector", id)}
    ${field(
      input,
      `${stored ? "New credential" : "Credential"} for ${visible(id)}`,
      html`<input id="${input}" name="credential" type="password" autocomplete="new-password" required ${isPicked && "autofocus"}>`,
    )}
    <button name="do" value="store" class="${!connection.ready && "primary"}">${stored ? "Replace" : "Store"}</button>`;
  const signIn = html`${hidden("connector", id)}<button>Sign in${stored?.kind === "oauth" && " again"}<span class="unseen"> to ${id}</span></button>
    <span class="hint">${oauthClientOf(auth) ? "Or store an access token, which cannot be refreshed." : "If this server has its own sign-in page. Otherwise, store a key."}</span>`;
  return html`<section class="card ${isPicked && "picked"}" aria-label="${id}">
    <div class="item">
      <div class="heading"><div class="row"><h3>${visible(id)}</h3>${statusBadge(connection)}</div>${about && html`<p>${visible(about)}</p>`}</div>
      ${stored && askLink("remove", id, `the credential for ${id}`)}
    </div>
    <p class="hint">${explanation(connection)}${storable && clientCredentialsOf(auth) && " Its credential is a client id and its secret, as id:secret."}</p>
    ${connection.signIn && form(token, "/oauth/connect", signIn, "row")}
    ${storable && form(token, "/console/connections", store, "inline")}
  </section>`;
}

function statusBadge({ source, stored, storable, ready }: Connection): Html {
  if (stored) return stored.unreadable ? badge("bad", "Cannot be opened") : badge("good", "Stored");
  if (ready) return badge("plain", source === "caller" ? "Uses your key" : "Ready");
  return storable ? badge("warn", "Needs a credential") : badge("plain", "Unavailable");
}

function explanation({ source, stored, storable, ready }: Connection): Part {
  if (stored?.unreadable) return "The secret that sealed it has been retired. Store it again.";
  if (stored) {
    const users = source === "caller" && " Agent keys and apps that you have allowed use it.";
    return html`${stored.kind === "oauth" ? "Signed in" : "Stored"} on ${time(stored.storedAt)}.${users}`;
  }
  if (source === "none") return "It needs no credential.";
  if (source === "signIn") return "Each person's calls carry their own sign-in. Issued keys cannot use it.";
  if (!storable && !ready) return "It is open only to verified tenants, and this deployment does not verify keys.";
  if (source === "operator") return "The operator provides its credential.";
  if (!ready) return "Its tools are refused until you store one.";
  return `Calls carry the key that your client sends.${storable ? " Agent keys need a stored one." : ""}`;
}
