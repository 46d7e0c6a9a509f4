import { clip } from "./bytes.ts";

/** Someone else's text, cut short and without the line breaks and invisible characters that could make it pass for ours. */
export function oneLine(text: string, length: number): string {
  const visible = text.slice(0, 4 * length).replace(/[\s\p{C}]+/gu, " ");
  return clip(visible.trim(), length);
}
