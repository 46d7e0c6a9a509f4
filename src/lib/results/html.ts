const MOST_READ = 200_000;
const LONGEST_LINE = 240;

const UNSEEN = /<!--.*?(?:-->|$)|<(script|style|svg|template|noscript)\b.*?(?:<\/\1\s*>|$)/gis;
const TITLE = /<title\b[^<>]*>([^<]*)/i;
const TAG = /<[a-z/!?][^<>]*(?:>|$)/gi;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };

/** What a person would read first on a page: its title and opening words, as one line. */
export function summarizeHtml(html: string): string {
  const visible = html.slice(0, MOST_READ).replace(UNSEEN, " ");
  const title = plainText(TITLE.exec(visible)?.[1] ?? "");
  const body = plainText(visible.replace(TITLE, " "));
  const line = body.startsWith(title) ? body : [title, body].filter(Boolean).join(": ");
  if (line.length <= LONGEST_LINE) return line || "An HTML page with no text";
  // Only between words: half of a secret would no longer be recognised by redaction.
  return `${line.slice(0, line.lastIndexOf(" ", LONGEST_LINE) + 1)}…`;
}

function plainText(html: string): string {
  return html
    .replace(TAG, " ")
    .replace(/&(?:#(\d{1,7})|#x([\da-f]{1,6})|([a-z]{2,4}));/gi, (entity, decimal, hex, name) => {
      if (name) return ENTITIES[name.toLowerCase()] ?? entity;
      const code = decimal ? Number(decimal) : Number.parseInt(hex, 16);
      return code <= 0x10ffff ? String.fromCodePoint(code) : " ";
    })
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .toWellFormed();
}
