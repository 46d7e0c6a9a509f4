import type { Installation, InstallationEvent } from "../../core/local-bridge.ts";
import type { JsonObject } from "../../lib/json.ts";
import { SECOND } from "../../lib/time.ts";
import { reply, type Visit } from "./endpoint.ts";
import { EventStream } from "./event-stream.ts";
import type { Pool } from "./pool.ts";
import { Unavailable } from "./program.ts";

/** Clients give up on a call that is silent for a minute, and npm says nothing until it has finished. */
const PROGRESS_EVERY = 2 * SECOND;

/** A PUT installs a package and starts it, with a stream of progress. A DELETE ends it and removes it. */
export async function servePackage(pool: Pool, { request, response, body, claim }: Visit): Promise<void> {
  if (request.method === "DELETE") return pool.uninstall(claim).then(() => reply(response, 204));
  if (request.method !== "PUT") return reply(response, 405);
  const { capabilities, ...wanted } = JSON.parse(body) as Installation;
  const stream = new EventStream(response);
  const tell = (event: InstallationEvent): void => stream.send(JSON.stringify(event));
  const step = async (verb: string, work: () => Promise<unknown>): Promise<void> => {
    const report = (): void => tell({ progress: `${verb} ${wanted.name}@${wanted.version}` });
    report();
    const timer = setInterval(report, PROGRESS_EVERY);
    await work().finally(() => clearInterval(timer));
  };
  const start = async (): Promise<void> => {
    const program = await pool.programFor(claim);
    if (!program) throw new Unavailable("It was unmounted meanwhile.");
    await program.running(capabilities as JsonObject).catch(async (error: unknown) => {
      if (pool.existing(claim) === program) await pool.uninstall(claim);
      throw error;
    });
  };
  try {
    if (!pool.has(claim, wanted)) await step("Installing", () => pool.install(claim, wanted));
    await step("Starting", start);
    tell({ ready: true });
  } catch (error) {
    const { code = "unknown error" } = error as NodeJS.ErrnoException;
    tell({ failed: error instanceof Unavailable ? error.message : `It could not be installed (${code}).` });
  }
  stream.end();
}
