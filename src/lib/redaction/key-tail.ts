// The end of a private key that has no header before it, as `tail` or a later page of a file gives it.

/** How a line break or a tab is written inside JSON, a variable or HTML. */
const ESCAPED = /\\{1,4}[rnt/]|<br ?\/?>|&#(?:1[03]|x[adAD]);/g;
/** Read backwards from a line's end: what closes a string in code, and the base64 before it. Spaces may stand for breaks. */
const ENDING = /(?<=((?:[A-Za-z0-9+/]{32,} )*[A-Za-z0-9+/=]*)(?:["'`][ ,;+.)]{0,4})?[\s\\|]*)/dy;
const WORD_OR_NUMBER = /^(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)*|\d+)$/;
/** A run of this many characters counts as a full line of a key. Real lines have at least 64, and few words have 32. */
const LONG = 32;
/** A key's last line, and the checksum of PGP. */
const MOST_SHORT_LINES = 2;

/**
 * Where the lines of base64 are with which a text ends, if it does. Anything may come before the base64 on each line,
 * such as its number or the name of its file. The text is read once, backwards.
 */
export function base64AtEnd(written: string): { start: number; end: number } | undefined {
  const text = written.replace(ESCAPED, (code) => standInFor(code).repeat(code.length));
  let start: number | undefined;
  let end: number | undefined;
  let doubtful = 0;
  let hasFullLine = false;
  for (let to = text.length; to > 0; ) {
    const from = text.lastIndexOf("\n", to - 1) + 1;
    const line = text.slice(from, to);
    const isFootersLine = to === text.length;
    to = from - 1;
    ENDING.lastIndex = line.length;
    const [first = 0, last = 0] = ENDING.exec(line)?.indices?.[1] ?? [];
    const [lead, run] = [line.slice(0, first), line.slice(first, last)];
    const isSure = isBase64(run, lead);
    if (!isSure && (isFootersLine || (run === "" && !/[^\s"'`]/.test(lead)))) continue;
    // A short line that could be a word is part of the key only if the key is found above it.
    if (!isSure && (run === "" || hasFullLine || ++doubtful > MOST_SHORT_LINES)) break;
    hasFullLine ||= run.length >= LONG;
    end ??= from + last;
    if (isSure) start = from + first;
  }
  return start === undefined || end === undefined ? undefined : { start, end };
}

/** A stand-in is as long as its escape, so that every other character keeps its place. */
function standInFor(code: string): string {
  return code.endsWith("/") ? "/" : code.endsWith("t") ? " " : "\n";
}

function isBase64(run: string, lead: string): boolean {
  if (run.length >= LONG) return true;
  return run.length >= 4 && !WORD_OR_NUMBER.test(run) && (run.endsWith("=") || !/[A-Za-z]/.test(lead));
}
