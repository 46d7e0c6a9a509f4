/**
 * The syntax tree of a regular expression. An atom is one character or boundary, which JavaScript's own `RegExp`
 * matches.
 */
export type Term =
  | { kind: "atom"; sticky: RegExp }
  | { kind: "backreference" }
  | { kind: "sequence"; terms: Term[] }
  | { kind: "choice"; terms: Term[] }
  | { kind: "repeat"; term: Term; min: number; max: number }
  | { kind: "look"; term: Term; behind: boolean; negated: boolean };

const GROUP = /\((?:\?(?:<?[=!]|<[^>]+>|[a-z-]*:))?/y;
const QUANTIFIER = /(?:([*+?])|\{(\d+)(,(\d*))?\})\??/y;
const BACKREFERENCE = /\\(?:[1-9]\d*|k<[^>]+>)/y;
const ATOM = /\[(?:\\.|[^\]\\])*\]|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[a-zA-Z]|.)|./sy;
const UNICODE_ATOM = /\\[pPu]\{[^}]*\}|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|[\u{10000}-\u{10ffff}]/uy;

/** Parses a regular expression into a tree. It checks no syntax, because `RegExp` has already accepted the source. */
export function parsePattern({ source, flags, unicode }: RegExp): Term {
  let at = 0;

  function take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = at;
    const match = token.exec(source);
    if (match) at = token.lastIndex;
    return match;
  }

  function choice(modes: string): Term {
    const terms = [sequence(modes)];
    while (source[at++] === "|") terms.push(sequence(modes));
    return { kind: "choice", terms };
  }

  function sequence(modes: string): Term {
    const terms: Term[] = [];
    while (at < source.length && source[at] !== "|" && source[at] !== ")") terms.push(quantified(single(modes)));
    return { kind: "sequence", terms };
  }

  function single(modes: string): Term {
    if (take(BACKREFERENCE)) return { kind: "backreference" };
    const opening = take(GROUP)?.[0];
    if (opening === undefined) {
      const atom = (unicode && take(UNICODE_ATOM)) || take(ATOM);
      return { kind: "atom", sticky: new RegExp(atom?.[0] ?? "", `${modes}y`) };
    }
    const [, on = "", off = ""] = /^\(\?([ims]*)-?([ims]*):/.exec(opening) ?? [];
    const term = choice([...new Set(modes + on)].filter((mode) => !off.includes(mode)).join(""));
    if (!/[=!]$/.test(opening)) return term;
    return { kind: "look", term, behind: opening.includes("<"), negated: opening.endsWith("!") };
  }

  function quantified(term: Term): Term {
    const match = take(QUANTIFIER);
    if (!match) return term;
    const [, sign, least, comma, most] = match;
    if (sign) return { kind: "repeat", term, min: sign === "+" ? 1 : 0, max: sign === "?" ? 1 : Infinity };
    return { kind: "repeat", term, min: Number(least), max: Number(comma ? most || Infinity : least) };
  }

  return choice(flags);
}
