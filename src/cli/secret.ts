import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

/** The secret in `file`, generated on first use. */
export function keptSecret(file: string): string {
  if (!existsSync(file)) {
    privateFolder(dirname(file));
    writeFileSync(file, newSecret(), { mode: 0o600 });
  }
  return readFileSync(file, "utf8").trim();
}

/** Makes a folder that git ignores and other users cannot read. One that already exists is left as it is. */
export function privateFolder(dir: string): void {
  if (mkdirSync(dir, { recursive: true, mode: 0o700 })) writeFileSync(join(dir, ".gitignore"), "*\n");
}
