import { plainText } from "../plain-text.ts";

const MOST_READ = 200_000;
const LONGEST_LINE = 240;

const UNSEEN = /<!--.*?(?:-->|$)|<(script|style|svg|template|noscript)\b.*?(?:<\/\1\s*>|$)/gis;
const TITLE = /<title\b[^<>]*>([^<]*)/i;
const TAG = /<[a-z/!?][^<>]*(?:>|$)/gi;

export function isWebPage(text: string | undefined): text is string {
  return text !== undefined && /<(!doctype|html|head|body|title|h1)\b/i.test(text.slice(0, 2000));
}

/** What a person would read first on a page: its title and opening words, as one line. */
export function summarizeHtml(html: string): string {
  const visible = html.slice(0, MOST_READ).replace(UNSEEN, " ");
  const title = plainText(TITLE.exec(visible)?.[1] ?? "");
  const body = plainText(visible.replace(TITLE, " ").replace(TAG, " "));
  const line = body.startsWith(title) ? body : [title, body].filter(Boolean).join(": ");
  if (line.length <= LONGEST_LINE) return line || "An HTML page with no text";
  // The line is cut only between words, because half of a secret would no longer be recognised by redaction.
  return `${line.slice(0, line.lastIndexOf(" ", LONGEST_LINE) + 1)}…`;
}
