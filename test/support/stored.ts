import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** Every byte of every stored file, for asserting that something is not there in clear. */
export async function storedText({ state }: { state: string }): Promise<string> {
  const entries = await readdir(state, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return (await Promise.all(files.map((file) => readFile(file, "latin1").catch(() => "")))).join("\n");
}
