import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** Contents by relative path. */
export type Files = Record<string, string | Uint8Array>;

export function writeFiles(dir: string, files: Files, flag: "w" | "wx" = "w"): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content, { flag });
  }
}

export function scratchFolder(): string {
  return realpathSync(mkdtempSync(join(tmpdir(), "toolweir-")));
}

export async function inScratchFolder<Result>(use: (dir: string) => Promise<Result>): Promise<Result> {
  const dir = scratchFolder();
  try {
    return await use(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
