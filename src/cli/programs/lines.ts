import type { Readable } from "node:stream";

const KEPT_END = 200;

/**
 * Reads a stream to its end, line by line, in bounded memory, which `readline` does not. Of a line over `longest`
 * characters, `take` gets the start, and the last few characters as `end`.
 */
export function readLines(stream: Readable, longest: number, take: (line: string, end?: string) => void): void {
  let line = "";
  let end: string | undefined;
  const flush = (): void => {
    if (/\S/.test(line)) take(line, end);
    [line, end] = ["", undefined];
  };
  stream.setEncoding("utf8").on("end", flush);
  stream.on("data", (chunk: string) => {
    for (const [index, part] of chunk.split("\n").entries()) {
      if (index > 0) flush();
      if (end === undefined) line += part;
      else end = (end + part).slice(-KEPT_END);
      if (line.length > longest) [line, end] = [line.slice(0, longest), line.slice(-KEPT_END)];
    }
  });
}
