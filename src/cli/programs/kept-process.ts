import { type ChildProcess, fork } from "node:child_process";
import { statSync } from "node:fs";
import type { Readable } from "node:stream";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { cliModule } from "../package.ts";
import type { KeeperMessage, KeeperRequest, Launch } from "./keeper.ts";
import { readLines } from "./lines.ts";
import { LONGEST_READ, type Output } from "./output.ts";

/** How long to wait for the last output, since a daemon that the program started may hold its pipes open for good. */
const LAST_OUTPUT_MS = 500;

interface Ending {
  /** Words that can follow the program's name, such as "exited with code 1". */
  how: string;
  code?: number | null;
  wasStarted: boolean;
}

/** A program under a keeper, as the command line sees it. Its standard error is always drained into `output`. */
export class KeptProcess {
  readonly stdout: Readable;
  /** Resolves once the program and its children have gone, and their output has been read. */
  readonly ended: Promise<Ending>;
  readonly #keeper: ChildProcess;
  #ending: Ending | undefined;

  constructor(launch: Launch, output: Output) {
    const options = { env: getDefaultEnvironment(), execArgv: [], detached: true, windowsHide: true };
    const keeper = fork(cliModule("programs/keeper"), { ...options, stdio: ["ignore", "pipe", "pipe", "ipc"] });
    this.#keeper = keeper;
    this.stdout = keeper.stdout as Readable;
    readLines(keeper.stderr as Readable, LONGEST_READ, (line) => output.take("stderr", line));
    keeper.on("message", (message: KeeperMessage) => (this.#ending ??= endingOf(message, launch)));
    this.ended = new Promise((resolve) => {
      const end = (): void => resolve(this.#ending ?? { how: "was killed", wasStarted: true });
      keeper.on("error", end).on("exit", () => setTimeout(end, LAST_OUTPUT_MS));
      // After `disconnect`, Node never emits `close`, so the streams are watched instead.
      const closed = [keeper.stdout, keeper.stderr].map((stream) => new Promise((done) => stream?.on("close", done)));
      void Promise.all([...closed, new Promise((done) => keeper.on("exit", done))]).then(end);
    });
    this.#ask({ launch });
  }

  /** Whether a line that is sent now may still reach the program. */
  get isAlive(): boolean {
    return this.#ending === undefined && this.#keeper.connected;
  }

  send(line: string): void {
    this.#ask({ line });
  }

  async stop(how = "was stopped"): Promise<void> {
    this.#ending ??= { how, wasStarted: true };
    if (this.#keeper.connected) this.#keeper.disconnect();
    await this.ended;
  }

  #ask(request: KeeperRequest): void {
    this.#keeper.send(request, () => {});
  }
}

function endingOf(message: KeeperMessage, { command, cwd }: Launch): Ending {
  if (!("unstarted" in message)) {
    const { code, signal } = message;
    return { how: signal ? `was ended by ${signal}` : `exited with code ${code}`, code, wasStarted: true };
  }
  const { unstarted: code } = message;
  const hasFolder = code !== "ENOTDIR" && (code !== "ENOENT" || statSync(cwd, { throwIfNoEntry: false }));
  const fault = { ENOENT: "was not found", EACCES: "is not executable" }[code] ?? "could not be run";
  const reason = hasFolder ? `the command ${command} ${fault}` : `its folder ${cwd} does not exist`;
  return { how: `could not be started: ${reason} (${code})`, wasStarted: false };
}
