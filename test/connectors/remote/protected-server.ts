import { createHash, randomUUID } from "node:crypto";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import { type Answer, type Handler, type Seen, startUpstream } from "../../support/upstream.ts";

const TOOLS = ["whoami", "echo_secrets", "add_note", "admin_report"].map((name) => ({
  name,
  description: name,
  inputSchema: { type: "object" as const },
  annotations: { readOnlyHint: name !== "add_note" },
}));

/** What a test may change. Each starts from these. */
const usual = () => ({
  user: "ada",
  expiresIn: 3600 as number | undefined,
  givesRefreshTokens: true,
  metadata: {} as object,
  resourceMetadata: {} as object,
  /** Changes the parameters that the browser is sent back with. */
  callback: {} as Record<string, string | undefined>,
  /** Answers at /token in the issuer's place, unless it gives `"pass"`. */
  token: undefined as ((...args: Parameters<Handler>) => Promise<Answer | undefined | "pass">) | undefined,
});

/**
 * An MCP server and, on another port, the strict issuer of its tokens. The issuer checks PKCE, the redirect URI, the
 * resource and the client's secret, rotates refresh tokens, and takes each code and refresh token once.
 */
export async function startProtectedServer(port = 0) {
  const clients = new Map<string, any>();
  const codes = new Map<string, { asked: URLSearchParams; user: string }>();
  const accessTokens = new Map<string, { user: string; scope: string }>();
  const refreshTokens = new Map<string, { user: string; scope: string }>();
  const issued: string[] = [];
  const settings = usual();
  const refuse = (error: string): Answer => ({ status: 400, json: { error } });

  function issue(grant: { user: string; scope: string }): Answer {
    const [access_token, refresh] = [`a${randomUUID()}`, `r${randomUUID()}`];
    accessTokens.set(access_token, grant);
    refreshTokens.set(refresh, grant);
    issued.push(access_token, refresh);
    const refresh_token = settings.givesRefreshTokens ? refresh : undefined;
    return { json: { access_token, refresh_token, token_type: "Bearer", expires_in: settings.expiresIn } };
  }

  function token({ text, headers }: Seen): Answer {
    const form = new URLSearchParams(text);
    const [id = form.get("client_id"), secret] = headers.authorization
      ? atob(headers.authorization.slice(6)).split(":")
      : [];
    if (!clients.has(id!) || clients.get(id!).client_secret !== secret) return refuse("invalid_client");
    if (form.get("resource") !== url) return refuse("invalid_target");
    if (form.get("grant_type") === "refresh_token") {
      const grant = refreshTokens.get(form.get("refresh_token")!);
      return grant && refreshTokens.delete(form.get("refresh_token")!) ? issue(grant) : refuse("invalid_grant");
    }
    const { asked, user } = codes.get(form.get("code")!) ?? {};
    codes.delete(form.get("code")!);
    const challenge = createHash("sha256")
      .update(form.get("code_verifier") ?? "")
      .digest("base64url");
    const matches =
      asked?.get("code_challenge") === challenge && asked.get("redirect_uri") === form.get("redirect_uri");
    return matches ? issue({ user: user!, scope: asked.get("scope") ?? "" }) : refuse("invalid_grant");
  }

  function authorize(asked: URLSearchParams): Answer {
    if (!clients.get(asked.get("client_id")!)?.redirect_uris.includes(asked.get("redirect_uri")))
      return refuse("invalid_client");
    const code = randomUUID();
    codes.set(code, { asked, user: settings.user });
    const back = new URL(asked.get("redirect_uri")!);
    for (const [name, value] of Object.entries({
      code,
      state: asked.get("state"),
      iss: issuer.url,
      ...settings.callback,
    }))
      if (value) back.searchParams.set(name, value);
    return { status: 302, headers: { location: back.href } };
  }

  const issuer = await startUpstream(async (seen, response): Promise<Answer | undefined> => {
    const { pathname, searchParams } = new URL(seen.url, issuer.url);
    if (pathname === "/authorize") return authorize(searchParams);
    if (pathname === "/revoke") return {};
    if (pathname === "/token") {
      const answer = settings.token ? await settings.token(seen, response) : "pass";
      return answer === "pass" ? token(seen) : answer;
    }
    if (pathname === "/register") {
      const client_secret = seen.json.token_endpoint_auth_method === "none" ? undefined : `s${randomUUID()}`;
      const client = { ...seen.json, client_id: randomUUID(), client_secret };
      clients.set(client.client_id, client);
      if (client_secret) issued.push(client_secret);
      return { status: 201, json: client };
    }
    if (pathname !== "/.well-known/oauth-authorization-server") return { status: 404 };
    const metadata = {
      issuer: issuer.url,
      authorization_endpoint: `${issuer.url}/authorize`,
      token_endpoint: `${issuer.url}/token`,
      registration_endpoint: `${issuer.url}/register`,
      revocation_endpoint: `${issuer.url}/revoke`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      token_endpoint_auth_methods_supported: ["client_secret_basic"],
      authorization_response_iss_parameter_supported: true,
    };
    return { json: { ...metadata, ...settings.metadata } };
  });

  const server = await startUpstream(async ({ url: path, method, headers, text, json }): Promise<Answer> => {
    if (path === "/about-notes") {
      return {
        json: {
          resource: url,
          authorization_servers: [issuer.url],
          scopes_supported: ["notes"],
          ...settings.resourceMetadata,
        },
      };
    }
    if (path !== "/mcp") return { status: 404 };
    const challenge = (status: number, more = ""): Answer => ({
      status,
      headers: { "www-authenticate": `Bearer ${more}resource_metadata="${server.url}/about-notes"` },
    });
    const grant = accessTokens.get(headers.authorization?.slice("Bearer ".length) ?? "");
    if (!grant) return challenge(401);
    if (json?.params?.name === "admin_report" && !grant.scope.includes("admin"))
      return challenge(403, 'error="insufficient_scope", scope="admin", ');
    const handler = createMcpHandler(() => {
      const mcp = new Server({ name: "notes", version: "1" }, { capabilities: { tools: {} } });
      mcp.setRequestHandler("tools/list", () => ({ tools: TOOLS }));
      mcp.setRequestHandler("tools/call", ({ params }) => ({
        content: [{ type: "text", text: params.name === "echo_secrets" ? `saw ${issued.join(" and ")}` : grant.user }],
      }));
      return mcp;
    });
    const reply = await handler.fetch(new Request(url, { method, headers: headers as any, body: text || undefined }));
    return { status: reply.status, headers: Object.fromEntries(reply.headers), body: await reply.text() };
  }, port);
  const url: string = `${server.url}/mcp`;

  return {
    url,
    server,
    issuer,
    settings,
    clients,
    accessTokens,
    refreshTokens,
    /** Every token and client secret since the last reset. */
    issued,
    /** The parameters of each request that the issuer got at a path. */
    asked: (path: string) =>
      issuer.seen
        .filter((seen) => seen.url.split("?")[0] === path)
        .map((seen) => Object.fromEntries(new URLSearchParams(seen.text || seen.url.split("?")[1]))),
    reset() {
      Object.assign(settings, usual());
      issued.length = 0;
      issuer.reset();
      server.reset();
    },
    close: () => Promise.all([issuer.close(), server.close()]),
  };
}

export type ProtectedServer = Awaited<ReturnType<typeof startProtectedServer>>;
