import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { BRIDGE_HEADERS } from "../../core/local-bridge.ts";
import { sameSecret } from "../../lib/crypto.ts";
import { newSecret } from "../secret.ts";
import { reply, serveProgram } from "./endpoint.ts";
import { servePackage } from "./mounting.ts";
import { type Claim, Pool } from "./pool.ts";
import { Unavailable } from "./program.ts";

/** A package's variables travel in a header. */
const LARGEST_HEADERS = 500_000;

/**
 * The loopback server through which the Worker reaches the programs. Every request needs the token, which exists only in
 * our memory and the Worker's, so neither another program nor a web page can go round the guards.
 */
export class ProgramBridge {
  readonly pool: Pool = new Pool();
  readonly token: string = newSecret();
  readonly origin: Promise<string>;
  readonly #server: Server;

  constructor() {
    // If we closed an idle connection just as the Worker reused it, a write would be unknown for no reason.
    const options = { keepAliveTimeout: 0, maxHeaderSize: LARGEST_HEADERS };
    this.#server = createServer(options, (request, response) => {
      this.#serve(request, response).catch((error: unknown) => fail(response, error));
    }).listen(0, "127.0.0.1");
    this.origin = once(this.#server, "listening").then(
      () => `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`,
    );
  }

  async close(): Promise<void> {
    this.#server.close();
    await this.pool.close();
    this.#server.closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, url = "" } = request;
    if (!(await sameSecret(headers.authorization ?? "", `Bearer ${this.token}`)))
      return reply(response, 401, undefined, { connection: "close" });
    const [, part, id = ""] = url.split("/");
    const claim: Claim = {
      tenant: String(headers[BRIDGE_HEADERS.tenant]),
      connector: decodeURIComponent(id),
      isVouched: BRIDGE_HEADERS.vouched in headers,
      variables: Object.fromEntries(new URLSearchParams(String(headers[BRIDGE_HEADERS.variables] ?? ""))),
    };
    const visit = { request, response, claim, body: await text(request) };
    await (part === "packages" ? servePackage : serveProgram)(this.pool, visit);
  }
}

/** The Worker takes a 503 that says when to come back as proof that nothing was done. */
function fail(response: ServerResponse, error: unknown): void {
  if (!(error instanceof Unavailable) || response.headersSent) response.destroy();
  else reply(response, 503, JSON.stringify({ message: error.message }), { "retry-after": error.retryAfter });
}
