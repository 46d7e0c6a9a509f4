import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import type { Connector, Prepared, RawReply } from "../../core/connector.ts";
import type { Failed } from "../../core/outcome.ts";
import type { Scope } from "../../core/scope.ts";
import { isObject, type JsonObject, objectOf } from "../../lib/json.ts";
import { clip } from "../../lib/text.ts";
import { SECOND } from "../../lib/time.ts";
import { aliasOf, isSafeName } from "../../lib/tool-alias.ts";
import { failureOf, rpcErrorOf, type Trouble } from "./answer.ts";
import { patienceOf } from "./call.ts";
import { isRemote } from "./connector.ts";
import { SessionCookies } from "./cookies.ts";
import { explain } from "./explain.ts";
import { linkKey } from "./links.ts";
import { CallerRelay } from "./listener.ts";
import { type Peer, redactorOf } from "./peer.ts";
import { isStale, type RequestOptions, requestOn } from "./request.ts";
import { judgeResult } from "./result.ts";
import type { TaskMeta, TaskSecret } from "./task-records.ts";
import { type RemoteTool, remoteTool } from "./tool.ts";

export interface Running {
  status: "working" | "input_required";
  message?: string;
  inputRequests?: JsonObject;
}

/** `status` is as the server has it: a tool that reports an error has still `completed`. */
export interface Finished extends RawReply {
  status: "completed" | "failed" | "cancelled";
}

/**
 * Something that changes what a task does. `collect` waits for an older server's result, which is how that server's
 * questions reach the client and the answers reach the task. `respond` is a JSON-RPC response that may be for this
 * task, which `deliver` sends.
 */
export type Steering =
  | { kind: "cancel" }
  | { kind: "answer"; responses: JsonObject }
  | { kind: "collect" }
  | { kind: "respond"; deliver(): Promise<void> };

type Redact = (text: string) => string;
type Said = { result: JsonObject } | { trouble: Trouble };

const PATIENCE = 10 * SECOND;
const METHODS = { cancel: "tasks/cancel", answer: "tasks/update", collect: "tasks/result", respond: "a response" };

/** The end of a task that can no longer be asked about. */
export function lostTask({ intent }: TaskMeta, message: string): Finished {
  return { status: "failed", raw: { status: intent ? "unknown" : "failed", cause: "transport", problem: { message } } };
}

/** One task at its server, reached with the credential of the request being served. */
export class RemoteTask {
  /** The tool that started it. The server may no longer list that, and the operator's rules apply all the same. */
  readonly tool: RemoteTool;
  readonly #meta: TaskMeta;
  readonly #secret: TaskSecret;
  readonly #peer: Peer;

  private constructor(meta: TaskMeta, secret: TaskSecret, peer: Peer) {
    this.#meta = meta;
    this.#secret = secret;
    this.#peer = peer;
    const item = { name: secret.upstreamTool, inputSchema: {} };
    const tool = remoteTool(peer.connector, item, {
      // An older record has the tool's former name where a newer one has its alias.
      name: aliasOf(meta.tool),
      formerName: isSafeName(meta.tool) ? secret.formerName : meta.tool,
      keysOf: () => secret.keys ?? [],
      tasks: "any",
      redactor: redactorOf(peer),
    });
    this.tool = { ...tool, effect: meta.intent ? "write" : "read" };
  }

  /** `undefined` when it can never be reached again. Throws a `Refusal` when only this caller cannot reach it. */
  static async of(
    scope: Scope,
    connector: Connector | undefined,
    meta: TaskMeta,
    secret: TaskSecret,
  ): Promise<RemoteTask | undefined> {
    const peer = isRemote(connector) && (await connector.peer({ ...scope, forwarded: secret.forwarded }));
    // The credential is for the connector's server, and the task may be from before that was changed.
    if (!peer || new URL(peer.url).origin !== new URL(secret.link.url).origin) return undefined;
    return new RemoteTask(meta, secret, peer);
  }

  get secrets(): string[] {
    return this.#peer.secrets;
  }

  get isLegacy(): boolean {
    return this.#secret.link.era === "legacy";
  }

  /** Whether it lives in the upstream session that the caller's own requests use. */
  get isInCallersSession(): boolean {
    return this.#meta.session === linkKey(this.#peer);
  }

  async poll(redact: Redact, patienceMs: number = PATIENCE): Promise<Running | Finished> {
    const said = await this.#send("tasks/get", {}, { ceilingMs: patienceMs });
    return "trouble" in said ? this.#troubled(said.trouble) : this.#read(said.result, redact, patienceMs);
  }

  /** A request for the pipeline to guard. Its reply says only whether it was taken, and `learn` gets any news. */
  prepare(steering: Steering, learn: (state: Running | Finished) => void): Prepared {
    const method = METHODS[steering.kind];
    const patience = patienceOf(this.#peer);
    return {
      summary: `${this.#peer.connector.id}: ${method} for ${this.#secret.upstreamTool}`,
      plan: [method, this.#secret.upstreamId],
      secrets: this.secrets,
      timeoutMs: patience.ceilingMs,
      cancellable: true,
      send: async (clearance) => {
        const { signal, redact } = clearance.spend();
        if (steering.kind === "collect" || steering.kind === "respond") {
          await (steering.kind === "respond" ? steering.deliver() : this.#collect({ ...patience, signal }).then(learn));
          return { raw: { status: "ok" } };
        }
        const said = await this.#send(method, steering.kind === "answer" ? { inputResponses: steering.responses } : {});
        if ("trouble" in said)
          return { raw: { status: "failed", cause: "tool", text: explain(this.#peer, said.trouble) } };
        // The server may still finish a task that it was asked to cancel, so only its word ends it.
        if (said.result.status === "cancelled") learn(await this.#read(said.result, redact, PATIENCE));
        return { raw: { status: "ok" } };
      },
    };
  }

  async #read(task: JsonObject, redact: Redact, patienceMs: number): Promise<Running | Finished> {
    const { status, statusMessage, result, error, inputRequests } = task;
    const message = typeof statusMessage === "string" ? clip(redact(statusMessage), 500) : undefined;
    const saidNo = (text: string): Failed => ({
      status: "failed",
      cause: "tool",
      text: `${text} ${message ?? ""}`.trim(),
    });
    if (status === "cancelled") return { status, raw: saidNo("The task was cancelled.") };
    if (status === "completed" && !this.isLegacy) return this.#finished(status, objectOf(result));
    if (status === "completed") return this.#collect({ ceilingMs: patienceMs });
    if (status === "failed") {
      const stored = this.isLegacy ? await this.#send("tasks/result", {}, { ceilingMs: 3 * SECOND }) : undefined;
      if (stored && "result" in stored && stored.result.isError) return this.#finished(status, stored.result);
      const reason = isObject(error) && typeof error.message === "string" ? `: ${error.message}` : ".";
      return { status, raw: saidNo(`The task failed${reason}`) };
    }
    if (status !== "input_required") return { status: "working", message };
    const requests = isObject(inputRequests) ? new CallerRelay(this.#peer).question(inputRequests) : undefined;
    return { status, message, inputRequests: requests };
  }

  async #collect(options: RequestOptions): Promise<Running | Finished> {
    const said = await this.#send("tasks/result", {}, options);
    if ("result" in said) return this.#finished("completed", said.result);
    const { trouble } = said;
    const isOwnError = trouble.kind === "error" && !this.#isForgotten(trouble);
    return isOwnError ? { status: "failed", raw: failureOf(trouble, !this.#meta.intent) } : this.#troubled(trouble);
  }

  #finished(status: Finished["status"], result: JsonObject): Finished {
    return { status, raw: judgeResult(this.#peer.scope, this.tool, this.#secret.arguments, result) };
  }

  #troubled(trouble: Trouble): Running | Finished {
    if (this.#isForgotten(trouble))
      return lostTask(this.#meta, "The upstream no longer knows this task, so how it ended cannot be learned.");
    return { status: "working", message: `Its state could not be read just now: ${explain(this.#peer, trouble)}` };
  }

  #isForgotten(trouble: Trouble): boolean {
    // Another credential is not given the task's cookies, so its request may only have reached the wrong node.
    if ((this.#secret.pinnedBy ?? this.#peer.audience) !== this.#peer.audience) return false;
    const { code, message = "" } = rpcErrorOf(trouble) ?? {};
    const isUnknownId =
      code === ProtocolErrorCode.InvalidParams ||
      code === ProtocolErrorCode.MethodNotFound ||
      /task.*(not found|expired)|unknown task/i.test(message);
    return isUnknownId || (this.isLegacy && isStale(this.#secret.link, trouble));
  }

  async #send(method: string, params: JsonObject = {}, options: RequestOptions = {}): Promise<Said> {
    const { link, upstreamId } = this.#secret;
    const message = { method, params: { ...params, taskId: upstreamId } };
    await new SessionCookies(this.#peer, link).reread();
    const answer = await requestOn(this.#peer, link, message, { ...options, takesTasks: true });
    return answer.kind === "result" ? answer : { trouble: answer };
  }
}
