import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type RunOptions, start } from "../../cli/run.ts";
import { ROOT } from "../../support/worker.ts";

export interface Block {
  language: string;
  text: string;
}

/** The fenced blocks of the section whose `##` heading starts with `title`. */
export function blocksOf(page: string, title: string): Block[] {
  const parts = readFileSync(join(ROOT, page), "utf8").split(/^```(\w*)\n([\s\S]*?)^```$/m);
  const blocks: Block[] = [];
  let heading = "";
  for (let at = 0; at + 2 < parts.length; at += 3) {
    heading = parts[at]!.match(/^## .*/gm)?.at(-1) ?? heading;
    if (heading.startsWith(`## ${title}`)) blocks.push({ language: parts[at + 1]!, text: parts[at + 2]! });
  }
  expect(blocks, `${page} has no code under "${title}"`).not.toEqual([]);
  return blocks;
}

const END_OF_BLOCK = "--- end of block ---\n";

/**
 * Runs the `sh` blocks in one bash, as a reader would paste them, and compares what each prints with the `text` block
 * after it. `url` takes the place of the default address. Gives all that was printed.
 */
export async function follow(blocks: Block[], { url, ...options }: RunOptions & { url?: string }): Promise<string> {
  const steps = blocks.flatMap(({ language, text }, at) => {
    const next = blocks[at + 1];
    return language === "sh" ? [{ commands: text, shown: next?.language === "text" ? next.text : undefined }] : [];
  });
  const pasted = steps.map(({ commands }) => `${commands}printf -- '${END_OF_BLOCK}'\n`).join("");
  const script = `exec 2>&1\n${url ? pasted.replaceAll("http://127.0.0.1:8787", url) : pasted}`;
  const { code, stdout } = await start("bash", ["-euo", "pipefail", "-c", script], options).done;
  expect(code, stdout).toBe(0);
  const printed = stdout.split(END_OF_BLOCK);
  for (const [at, { commands, shown }] of steps.entries()) {
    if (shown) expect(printed[at], commands).toMatch(patternOf(shown));
  }
  return printed.join("");
}

/** `…` stands for the rest of a line or a part of it, and on a line of its own for any number of lines. */
function patternOf(shown: string): RegExp {
  const literal = shown.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${literal.replace(/^…\n/gm, "(?:.*\\n)*").replaceAll("…", ".*")}$`);
}
