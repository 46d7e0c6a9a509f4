import { isLocalhost } from "../../lib/hosts.ts";
import {
  clientCredentialsOf,
  formsOf,
  oauthClientOf,
  placementsOf,
  placeOf,
  secretsNamedBy,
  sendsKey,
} from "./auth.ts";
import type { ConnectorConfig } from "./types.ts";

/** What is wrong with an `auth` whose every form is well written. */
export function authConflicts(connector: ConnectorConfig): string[] {
  const { auth, sign, credential, mcp, openapi, binding } = connector;
  if (!auth) return [];
  const [exchanged, client] = [clientCredentialsOf(auth), oauthClientOf(auth)];
  const token = exchanged ? "clientCredentials" : client && "oauth";
  const placesKey = placementsOf(auth).some(sendsKey);
  const places = formsOf(auth).map(placeOf);
  const twice = places.find((place, index) => places.indexOf(place) !== index);
  const namesSecrets = secretsNamedBy(connector).length > 0;
  return [
    !token && !placesKey && !sign && credential !== "signIn" && "must contain {key}",
    twice && `puts two credentials in the ${twice}`,
    token && placesKey && `${token} sends a token, so no other entry can hold {key}`,
    credential === "none" &&
      (token || namesSecrets) &&
      'is not sent when credential is "none". Use credential: { secret }',
    credential === "signIn" && token && `${token} does not go with credential "signIn"`,
    client && typeof credential === "object" && "oauth signs each tenant in, so credential cannot be a secret",
    // A remote server could name any token endpoint, and would be sent the secret.
    exchanged && !exchanged.tokenUrl && !openapi && "clientCredentials needs tokenUrl, since there is no description",
    client &&
      !(client.authorizeUrl && client.tokenUrl) &&
      !openapi &&
      !mcp &&
      "oauth needs authorizeUrl and tokenUrl, since there is no description",
    ...[exchanged?.tokenUrl, client?.tokenUrl, client?.authorizeUrl].map(
      (url) => url && !binding && isUnencrypted(url) && `${url} must be an https URL`,
    ),
  ].filter((problem) => typeof problem === "string");
}

export function isUnencrypted(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed !== null && parsed.protocol !== "https:" && !isLocalhost(parsed.hostname);
}
