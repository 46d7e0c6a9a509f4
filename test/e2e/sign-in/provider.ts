// A real OpenID Connect provider, at which whoever `next` names is signed in without a page.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import Provider from "oidc-provider";

export const CLIENT_SECRET = "the-client_secret+of/toolweir";
export const AUDIENCE = "https://mcp.example.com/mcp";
export const SERVICE = { client_id: "nightly", client_secret: "the-secret-of-the-service" };

async function newKey(kid: string) {
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  return { kid, privateKey, jwk: { ...(await exportJWK(privateKey)), kid, alg: "RS256", use: "sig" } };
}

export async function startProvider() {
  let handle: ReturnType<Provider["callback"]>;
  let provider: Provider;
  let key = await newKey("first");
  const redirects: string[] = [];
  const server = createServer((request, response) => {
    if (self.isDown) return void response.writeHead(503).end();
    if (self.takesOnlyTheForm && request.url === "/token" && request.headers.authorization)
      return void response.writeHead(401, { "content-type": "application/json" }).end('{"error":"invalid_client"}');
    if (request.url!.startsWith("/interaction/")) return void approve(request, response);
    handle(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function approve(request: any, response: any) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = self.next;
    if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: "toolweir" });
    grant.addOIDCScope(String(params.scope));
    const grantId = await grant.save();
    self.grants.set(accountId, grantId);
    await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId } });
  }

  function build() {
    provider = new Provider(issuer, {
      jwks: { keys: [key.jwk] },
      cookies: { keys: ["cookies"] },
      clients: [
        {
          client_id: "toolweir",
          client_secret: CLIENT_SECRET,
          redirect_uris: redirects,
          grant_types: ["authorization_code", "refresh_token"],
        },
        { ...SERVICE, grant_types: ["client_credentials"], response_types: [], redirect_uris: [] },
      ],
      pkce: { required: () => true },
      rotateRefreshToken: true,
      conformIdTokenClaims: false,
      claims: { openid: ["sub"], profile: ["preferred_username", "org_id", "roles"] },
      findAccount: (_context: unknown, sub: string) => ({
        accountId: sub,
        claims: () => ({ sub, ...self.people.get(sub) }),
      }),
      extraTokenClaims: () => ({ org_id: "services" }),
      ttl: Object.fromEntries(
        ["AccessToken", "ClientCredentials", "IdToken", "Interaction"]
          .map((kind) => [kind, kind === "AccessToken" ? 600 : 86_400 * 30])
          .concat(["Grant", "Session", "RefreshToken"].map((kind) => [kind, 86_400 * 30])),
      ),
      features: {
        devInteractions: { enabled: false },
        clientCredentials: { enabled: true },
        resourceIndicators: {
          getResourceServerInfo: (_context: unknown, audience: string) => ({
            scope: "",
            audience,
            accessTokenFormat: "jwt",
          }),
        },
      },
    });
    provider.on("grant.success", (context: any) =>
      self.issued.push({ type: context.oidc.params.grant_type, ...context.body }),
    );
    provider.on("grant.success", (context: any) => self.reshape(context.body, context.oidc.params.grant_type));
    handle = provider.callback();
  }

  const self = {
    issuer,
    people: new Map<string, object>(),
    grants: new Map<string, string>(),
    /** Every reply of the token endpoint, with its grant type. */
    issued: [] as any[],
    next: undefined as string | undefined,
    isDown: false,
    takesOnlyTheForm: false,
    /** Changes a reply of the token endpoint in place, to give it another provider's habits. */
    reshape: (_reply: any, _grantType: string): void => {},
    /** It serves nothing until the client's redirect URI is known. */
    register(redirectUri: string) {
      redirects.push(redirectUri);
      build();
    },
    async rotateKey() {
      key = await newKey(`${key.kid}+`);
      build();
    },
    /** A token as the provider would sign it, with any claims replaced. */
    sign: (claims: object) =>
      new SignJWT({ iss: issuer, aud: AUDIENCE, sub: "robot", exp: Date.now() / 1000 + 86_400 * 30, ...claims })
        .setProtectedHeader({ alg: "RS256", kid: key.kid })
        .sign(key.privateKey),
    /** Whose access token this is, as the API would find out. */
    async holderOf(token: string): Promise<string | undefined> {
      const found = await provider.AccessToken.find(token);
      return found && (await provider.Grant.find(found.grantId)) ? found.accountId : undefined;
    },
    forgetToken: async (token: string) => (await provider.AccessToken.find(token))!.destroy(),
    revoke: async (person: string) => (await provider.Grant.find(self.grants.get(person)!))!.destroy(),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return self;
}
