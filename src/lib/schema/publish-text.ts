import { plainText } from "../plain-text.ts";

/** The HTML tags that descriptions use. Others are kept, since descriptions also write placeholders such as <name>. */
const TAGS =
  /<\/?(?:a|b|blockquote|br|code|div|em|h\d|i|img|li|ol|p|pre|small|span|strong|su[bp]|t[dhr]|table|tbody|thead|ul)(?:\s[^<>]*)?\/?>/gi;
const LONGEST_READ = 4000;

/** A description, written in Markdown or HTML, as one line of plain text. */
export function descriptionLine(markup: string): string {
  const untagged = markup
    .slice(0, LONGEST_READ)
    .replace(/```[\s\S]*?(?:```|$)|<!--[\s\S]*?-->|\[![A-Z]+\]/g, " ")
    .replace(/!?\[([^[\]]*)\]\([^()\s]*\)/g, "$1")
    .replace(/<\/?code>/gi, "`")
    .replace(TAGS, " ")
    .replace(/^[ \t]*(?:#{1,6} |> ?)/gm, "")
    .replace(/\*\*(\S[^*\n]*)\*\*/g, "$1");
  return plainText(untagged).replace(/ ([.,])(?= |$)/g, "$1");
}

/** Cuts text to `length`: to as many whole sentences as fit, or else to as many words. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = text.slice(0, length);
  const sentences = /^.*(?<!\be\.g|\bi\.e|\betc|\bvs)[.!?](?= )/.exec(head)?.[0] ?? "";
  if (sentences.length > length / 5) return sentences;
  return `${head.slice(0, -1).replace(/ \S*$/, "").toWellFormed()}…`;
}
