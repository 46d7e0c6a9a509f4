import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { privateFolder } from "../secret.ts";

/** How long to wait for a folder's lock, so that a server that was just told to stop has time to release it. */
const HANDOVER_MS = 2000;
const SQLITE_BUSY = 5;

const held: DatabaseSync[] = [];

/**
 * Takes the first of `folders` that no other server is using, since two workerd processes cannot share an object's
 * database. The lock is SQLite's because the system releases that however this process ends.
 */
export function claimState(folders: string[]): string | undefined {
  return folders.find((folder, index) => {
    privateFolder(folder);
    const lock = new DatabaseSync(join(folder, "lock"), { timeout: index === 0 ? HANDOVER_MS : 0 });
    try {
      lock.exec("BEGIN IMMEDIATE");
      held.push(lock);
      return true;
    } catch (error) {
      lock.close();
      if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return false;
      throw error;
    }
  });
}
