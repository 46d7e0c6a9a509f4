import { type Stats, watchFile } from "node:fs";

const POLL_MS = 300;

/**
 * Calls `reload` after any of `files` changes, never twice at once, and also watches the files that it returns.
 * It polls, which survives editors that save by replacing the file.
 */
export function watch(files: string[], reload: () => Promise<string[]>): void {
  const watched = new Set<string>();
  let queue = Promise.resolve();
  let queued = false;

  function changed(now: Stats, before: Stats): void {
    // A file that does not exist yet is reported once, with no time on either side.
    if (queued || now.mtimeMs + before.mtimeMs === 0) return;
    queued = true;
    queue = queue.then(async () => {
      queued = false;
      add(await reload());
    });
  }

  function add(paths: string[]): void {
    for (const path of paths) {
      if (!watched.has(path)) watchFile(path, { interval: POLL_MS }, changed);
      watched.add(path);
    }
  }

  add(files);
}
