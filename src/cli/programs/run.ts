import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  PROTOCOL_VERSION_META_KEY,
} from "@modelcontextprotocol/server";
import { isObject, type JsonObject, objectOf, toText } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { manifest } from "../package.ts";
import type { Launch } from "./keeper.ts";
import { KeptProcess } from "./kept-process.ts";
import { readLines } from "./lines.ts";
import { lineOf, messageIn } from "./messages.ts";
import type { Output } from "./output.ts";
import { Switchboard } from "./switchboard.ts";

export type Era = "modern" | "legacy";

/** A program's generation, and its result for that generation's first request. */
interface Greeting {
  era: Era;
  result: JsonObject;
}

const VERSIONS = { modern: "2026-07-28", legacy: "2025-11-25" };
const CLIENT_INFO = { name: "toolweir", version: manifest.version };
const IDS = { modern: 1_000_001, legacy: 1_000_002, ping: 1_000_003 };
/** How long the first generation's request goes unanswered before the other's is sent too. */
const SILENCE = 5 * SECOND;
/** That wait is only this long once the program has answered a later ping, and so has probably ignored the request. */
const OVERTAKEN = SECOND / 5;

/** One life of a program, from its start to its end. */
export class Run {
  readonly process: KeptProcess;
  readonly switchboard: Switchboard;
  readonly output: Output;
  readonly startedAt: number = Date.now();
  /** Set once the program has said which generation it speaks. */
  greeting: Greeting | undefined;
  readonly #awaited = new Map<string, (response: JsonObject) => void>();

  constructor(launch: Launch, output: Output, longestLine: number) {
    this.output = output;
    this.process = new KeptProcess(launch, output);
    this.switchboard = new Switchboard((line) => this.process.send(line));
    readLines(this.process.stdout, longestLine, (line, end) => {
      if (end === undefined) return this.#read(line);
      const reason = `The program's reply was over the limit of ${longestLine} bytes, and was dropped.`;
      output.take("stdout", `(A line of over ${longestLine} bytes is left out.)`);
      this.switchboard.failNamedIn(line.slice(0, end.length) + end, reason);
    });
  }

  /**
   * Finds the program's generation, and opens its one session if it is an older one. Gives `undefined` if it ends first,
   * or refuses both. A slow program cannot be told from one that ignores a request, so both answers are waited for.
   */
  async greet(first: Era, capabilities: JsonObject): Promise<Greeting | undefined> {
    const ended = this.process.ended.then(() => undefined);
    const early = Promise.race([this.#ask(first, capabilities), ended]);
    const ping = { method: "ping", params: { _meta: envelope(capabilities) } };
    const overtaken = first === "modern" ? [this.#request(IDS.ping, ping).then(() => sleep(OVERTAKEN, undefined))] : [];
    this.greeting = await Promise.race([unlessSilent(early), ...overtaken]);
    if (!this.greeting && this.process.isAlive) {
      const late = Promise.race([this.#ask(first === "modern" ? "legacy" : "modern", capabilities), ended]);
      const [older, newer] = first === "modern" ? [late, early] : [early, late];
      // A program that speaks both is bound to the older generation once it has answered `initialize`.
      const newerAlone = newer.then(async (greeting) => (greeting ? ((await unlessSilent(older)) ?? greeting) : older));
      this.greeting = await Promise.race([newerAlone, older.then((greeting) => greeting ?? unlessSilent(newer))]);
    }
    if (this.greeting?.era === "legacy") this.process.send(lineOf({ method: "notifications/initialized" }));
    return this.greeting;
  }

  async #ask(era: Era, capabilities: JsonObject): Promise<Greeting | undefined> {
    const request =
      era === "modern"
        ? { method: "server/discover", params: { _meta: envelope(capabilities) } }
        : { method: "initialize", params: { protocolVersion: VERSIONS.legacy, capabilities, clientInfo: CLIENT_INFO } };
    const { result, error } = await this.#request(IDS[era], request);
    if (error !== undefined && era === "legacy") this.output.take("stdout", JSON.stringify(error));
    const { supportedVersions, protocolVersion } = objectOf(result);
    const isAgreed =
      era === "modern"
        ? Array.isArray(supportedVersions) && supportedVersions.includes(VERSIONS.modern)
        : typeof protocolVersion === "string";
    return isAgreed && isObject(result) ? { era, result } : undefined;
  }

  #request(id: number, request: JsonObject): Promise<JsonObject> {
    this.process.send(lineOf({ id, ...request }));
    return new Promise((resolve) => this.#awaited.set(String(id), resolve));
  }

  #read(line: string): void {
    const said = messageIn(line);
    if (!said) return void this.output.take("stdout", line);
    const { id, method } = said.message;
    const awaited = method === undefined && this.#awaited.get(toText(id));
    if (awaited) awaited(said.message);
    else this.switchboard.heard(said);
  }
}

function envelope(capabilities: JsonObject): JsonObject {
  return {
    [PROTOCOL_VERSION_META_KEY]: VERSIONS.modern,
    [CLIENT_INFO_META_KEY]: CLIENT_INFO,
    [CLIENT_CAPABILITIES_META_KEY]: capabilities,
  };
}

function unlessSilent(answer: Promise<Greeting | undefined>): Promise<Greeting | undefined> {
  return Promise.race([answer, sleep(SILENCE, undefined)]);
}
