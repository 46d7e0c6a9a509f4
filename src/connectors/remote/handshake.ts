import type { ClientCapabilities, ServerCapabilities } from "@modelcontextprotocol/client";
import type { Client as OurClient } from "../../core/scope.ts";
import { SECOND } from "../../lib/time.ts";
import { clientSdk } from "../client-sdk.ts";
import { type Trouble, timedOut, unusable } from "./answer.ts";
import { CookieJar } from "./cookie-jar.ts";
import { SessionCookies } from "./cookies.ts";
import { mayBeOldTransport } from "./old-transport.ts";
import type { Peer } from "./peer.ts";
import { type Address, TOO_OLD, Wire } from "./wire.ts";

/**
 * What a handshake settled: the URL, revision, session id and capabilities. It is plain data that can be stored,
 * because no connection outlives a Worker's request.
 */
export interface Link extends Omit<Address, "jar"> {
  kind: "link";
  era: "modern" | "legacy";
  version: string;
  capabilities: ServerCapabilities;
}

export const START_UP = 10 * SECOND;
const FIRST_EVENT = 3 * SECOND;
const CLOSING = 3 * SECOND;

/**
 * The kinds of input request that our client can answer. `roots.listChanged` is left out, because we do not pass that
 * notification on.
 */
export function inputCapabilities(client: OurClient | undefined): ClientCapabilities {
  const { elicitation, sampling, roots } = client?.capabilities ?? {};
  return { ...(elicitation && { elicitation }), ...(sampling && { sampling }), ...(roots && { roots: {} }) };
}

/** Asks which revision the server speaks, and opens a session if it wants one. `only` skips the other era. */
export async function handshake(peer: Peer, only?: Link["era"], jar = new CookieJar()): Promise<Link | Trouble> {
  const { scope } = peer;
  const { name, version } = scope.deployment.catalog;
  const wire = new Wire(peer, { url: peer.url, jar });
  const sdk = await clientSdk();
  const transport = wire.transport(sdk);
  const client = new sdk.Client(
    { name, version },
    {
      // An older server asks its questions in the middle of a call, so we declare only what a client with `ask` can
      // answer. A 2026 client's answer would arrive in another Worker request.
      capabilities: scope.client?.ask ? inputCapabilities(scope.client) : {},
      versionNegotiation: { mode: only === "modern" ? { pin: "2026-07-28" } : only ? "legacy" : "auto" },
    },
  );
  wire.onAbandoned = () => void transport.close();
  let isLate = false;
  const timer = setTimeout(() => {
    isLate = true;
    void transport.close();
  }, START_UP);
  try {
    await client.connect(transport, { timeout: 2 * START_UP });
    await new SessionCookies(peer, transport).begin(jar, transport.sessionId !== undefined);
    return {
      kind: "link",
      url: wire.url,
      era: client.getProtocolEra() ?? "legacy",
      version: client.getNegotiatedProtocolVersion() as string,
      sessionId: transport.sessionId,
      capabilities: client.getServerCapabilities() ?? {},
    };
  } catch {
    const { trouble } = wire;
    scope.waitUntil(endSession(peer, { url: wire.url, sessionId: transport.sessionId, jar }));
    // An older server fails a handshake that is pinned to 2026 as a matter of course, so that proves nothing.
    const mayBeOld = only !== "modern" && trouble?.kind === "http" && mayBeOldTransport(trouble.status, trouble.text);
    const isRetried = !only && !isLate && wire.isProbing && fellOver(trouble);
    if (
      trouble === TOO_OLD ||
      (mayBeOld && !isRetried && (await wire.opensOldStream(AbortSignal.timeout(FIRST_EVENT))))
    )
      return { ...TOO_OLD, unsent: true };
    if (isRetried) return handshake(peer, "legacy", jar);
    const cause = isLate ? timedOut("did not finish its handshake within", START_UP) : trouble;
    return { ...(cause ?? unusable("The upstream did not answer the handshake as an MCP server does.")), unsent: true };
  } finally {
    clearTimeout(timer);
    await client.close();
  }
}

/**
 * Whether the probe failed as some older servers do at a method that they do not know, so that the older handshake is
 * worth trying. Any other HTTP status says nothing about the revision.
 */
function fellOver(trouble: Trouble | undefined): boolean {
  return trouble?.kind !== "http" || trouble.status === 500 || trouble.status === 501;
}

/**
 * Asks the server to end a session. It never rejects, because a server that refuses will expire the session in its own
 * time.
 */
export async function endSession(peer: Peer, address: Address): Promise<void> {
  if (address.sessionId === undefined) return;
  const cookies = new SessionCookies(peer, address);
  if (!address.jar) await cookies.reread();
  const transport = new Wire(peer, address).transport(await clientSdk());
  await transport.start();
  const timer = setTimeout(() => void transport.close(), CLOSING);
  await transport.terminateSession().catch(() => {});
  clearTimeout(timer);
  await cookies.forget();
}
