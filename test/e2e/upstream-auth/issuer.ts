import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { visitor } from "../../edge/oauth/visitor.ts";

// The package has no types.
const { default: Provider } = createRequire(import.meta.url)("oidc-provider");

export type Issuer = Awaited<ReturnType<typeof startIssuer>>;

/** The real `oidc-provider` on loopback. It listens first, so that its clients can name a Worker that names it. */
export async function startIssuer() {
  let provider: any;
  let serve: any;
  /** The grant type of each token request that succeeded. */
  const granted: string[] = [];
  const state = { isDown: false, withdrawn: false, requests: 0 };
  const server = createServer((request, response) => {
    if (request.url === "/token") state.requests++;
    if (state.isDown) response.writeHead(503).end();
    else if (state.withdrawn) response.writeHead(401).end('{"error":"invalid_client"}');
    else serve(request, response);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const find = async (token = "") =>
    (await provider.ClientCredentials.find(token)) ?? (await provider.AccessToken.find(token));

  return {
    url,
    granted,
    state,
    register(clients: object[]) {
      provider = new Provider(url, {
        clients: clients.map((client) => ({ redirect_uris: [], response_types: [], ...client })),
        scopes: ["openid", "offline_access", "notes"],
        cookies: { keys: ["test"] },
        pkce: { required: () => true },
        issueRefreshToken: () => true,
        rotateRefreshToken: true,
        ttl: {
          AccessToken: 600,
          ClientCredentials: 600,
          Grant: 3600,
          IdToken: 600,
          Interaction: 600,
          RefreshToken: 3600,
          Session: 3600,
        },
        findAccount: (_context: unknown, accountId: string) => ({ accountId, claims: () => ({ sub: accountId }) }),
        features: {
          clientCredentials: { enabled: true },
          revocation: { enabled: true },
          resourceIndicators: { getResourceServerInfo: () => ({ scope: "notes" }) },
        },
      });
      provider.on("grant.success", (context: any) => granted.push(context.oidc.params.grant_type));
      serve = provider.callback();
    },
    /** The token in an Authorization header, if it is good. */
    tokenIn: (authorization: string | undefined) => find(authorization?.slice("Bearer ".length)),
    async revoke(authorization: string | undefined) {
      await (await find(authorization?.slice("Bearer ".length))).destroy();
    },
    /** Logs in and consents on the provider's own pages, and gives the callback's URL, unopened. */
    async approve(start: URL, login: string): Promise<URL> {
      const person = visitor(url);
      let at = start;
      while (at.origin === url) {
        const page = await person.open(at);
        const prompt = /name="prompt" value="(\w+)"/.exec(page.html)?.[1];
        const body = new URLSearchParams({ prompt: prompt ?? "", login, password: "any" });
        at = (prompt ? await person.open(at, { method: "POST", body }) : page).location;
      }
      return at;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
