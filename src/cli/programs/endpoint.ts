// One program as a Streamable HTTP server, which is all that the Worker knows of it.

import type { IncomingMessage, ServerResponse } from "node:http";
import { CLIENT_CAPABILITIES_META_KEY, ProtocolErrorCode } from "@modelcontextprotocol/server";
import { BRIDGE_HEADERS, NOT_INSTALLED } from "../../core/local-bridge.ts";
import { type JsonObject, objectOf } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { EventStream } from "./event-stream.ts";
import { errorLine, lineOf, messageIn, type Said } from "./messages.ts";
import type { Claim, Pool } from "./pool.ts";
import { Unavailable } from "./program.ts";
import type { Run } from "./run.ts";
import type { Session } from "./switchboard.ts";

/** A little less than the Worker waits for a handshake, so that it hears why a program is not ready. */
const PATIENCE = 9 * SECOND;

/** A request that the bridge has let in. */
export interface Visit {
  request: IncomingMessage;
  response: ServerResponse;
  body: string;
  claim: Claim;
}

/** Any status but 200 and 202 says that the program was given nothing. So does `Unavailable`, which this may throw. */
export async function serveProgram(pool: Pool, visit: Visit): Promise<void> {
  const { request, response, body, claim } = visit;
  const sessionId = request.headers["mcp-session-id"];
  if (typeof sessionId === "string") {
    const run = pool.existing(claim)?.current;
    // A request in a session marks the program as used, and replaces it if its variables have changed.
    const latest = run && request.method === "POST" ? (await pool.programFor(claim))?.current : run;
    const session = latest?.switchboard.session(sessionId);
    return latest && session ? inSession(latest, session, visit) : reply(response, 404);
  }
  const said = messageIn(body);
  if (request.method !== "POST" || !said) return reply(response, request.method === "POST" ? 400 : 405);
  if (said.message.id === undefined || said.message.method === undefined) {
    pool.existing(claim)?.current?.process.send(said.line);
    return reply(response, 202);
  }
  if (request.headers[BRIDGE_HEADERS.listening]) {
    const run = pool.existing(claim)?.current;
    if (!run) throw new Unavailable("The program is not running.");
    return outsideSession(run, said, response);
  }
  const program = await pool.programFor(claim);
  if (!program)
    return reply(
      response,
      NOT_INSTALLED,
      JSON.stringify({ message: "It is not installed. Mount it with shapeshift." }),
    );
  const capabilities = capabilitiesIn(said.message);
  const failure = request.headers[BRIDGE_HEADERS.aside] && program.failure(capabilities);
  if (failure) {
    const headers = { "retry-after": failure.retryAfter, [BRIDGE_HEADERS.aside]: "true" };
    return reply(response, 503, JSON.stringify({ message: failure.message }), headers);
  }
  const run = await program.running(capabilities, PATIENCE);
  // The Worker may have given up on the request while the program was starting.
  if (!response.destroyed) outsideSession(run, said, response);
}

export function reply(response: ServerResponse, status: number, json?: string, headers: object = {}): void {
  response.writeHead(status, { ...(json && { "content-type": "application/json" }), ...headers }).end(json);
}

/** The program was greeted once, as it started, so each of the Worker's handshakes is answered from that. */
function outsideSession({ greeting, switchboard }: Run, said: Said, response: ServerResponse): void {
  const { id, method } = said.message;
  const { era, result } = greeting ?? {};
  if (method === "server/discover" && era === "modern") reply(response, 200, lineOf({ id, result }));
  else if (method === "initialize" && era === "legacy")
    reply(response, 200, lineOf({ id, result }), { "mcp-session-id": switchboard.openSession().id });
  else if (method === "server/discover" || method === "initialize")
    reply(response, 200, errorLine(id, ProtocolErrorCode.MethodNotFound, "Method not found"));
  else if (era === "modern") switchboard.request(said, new EventStream(response), undefined);
  else reply(response, 404);
}

function inSession({ switchboard, process }: Run, session: Session, { request, response, body }: Visit): void {
  if (request.method === "GET") return void switchboard.listen(session, new EventStream(response));
  if (request.method === "DELETE") {
    switchboard.closeSession(session);
    return void reply(response, 200);
  }
  const said = messageIn(body);
  if (!said) return void reply(response, 400);
  const { id, method } = said.message;
  if (id !== undefined && method !== undefined)
    return void switchboard.request(said, new EventStream(response), session);
  if (method !== "notifications/initialized") process.send(said.line);
  reply(response, 202);
}

function capabilitiesIn({ params }: JsonObject): JsonObject {
  const { capabilities, _meta } = objectOf(params);
  return objectOf(capabilities ?? objectOf(_meta)[CLIENT_CAPABILITIES_META_KEY]);
}
