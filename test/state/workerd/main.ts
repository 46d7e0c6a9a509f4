import { createWorker, type Worker } from "../../../src/worker.ts";

export { Directory, Session, Tenant } from "../../../src/worker.ts";

let deployed: Worker;

/** Replaces the running config and keeps what the objects have stored, as a deploy does. */
export function deploy(...project: Parameters<typeof createWorker>): void {
  deployed = createWorker(...project);
}

export default { fetch: (...args) => deployed.fetch(...args) } satisfies Worker;
