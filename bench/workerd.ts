import type { Readable } from "node:stream";
import { type Ports, portsOf, prepareWorkerd, type WorkerdOptions, workerd } from "../test/support/workerd.ts";
import { newFolder, type Running, start } from "./processes.ts";

export interface Server extends Running, Ports {}

export interface WorkerServer extends Server {
  script: string;
  /** From starting the process to its listening, which it does once the script's global scope has run. */
  startMs: number;
}

export type WorkerOptions = WorkerdOptions & { upstream: string };

export async function startWorkerd(options: WorkerOptions): Promise<WorkerServer> {
  const args = prepareWorkerd(newFolder(), { ...options, variables: { UPSTREAM: options.upstream } });
  const began = performance.now();
  const running = start(workerd.default, args);
  const ports = await running.until(portsOf(running.child.stdio[3] as Readable, options));
  return { ...running, ...ports, script: options.script, startMs: performance.now() - began };
}
