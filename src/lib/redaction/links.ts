// What stands between a secret's name and its value in text.

import { TYPE } from "./code.ts";
import { isHeading } from "./columns.ts";
import type { SecretNames } from "./names.ts";
import { describesSecret } from "./usual-names.ts";
import type { Place } from "./values.ts";

/** What may close a name: a quote, escaped or not, a bracket, or Markdown's bold. */
const CLOSE = String.raw`(?:\\*["']|&quot;|&#3[49];|\x60|\*\*)?\]?`;
const BREAK = String.raw`(?:\r?\n|(?:\\r)?\\n)`;
const TAG = "(?:b|strong|em|i|span|label|code|tt|kbd|pre|font|p|div|td|dd)";
/** Which secret of its kind is meant, as in `Password (prod)` and `Unseal Key 1`. */
const WHICH = String.raw`(?: \([\w .-]{1,30}\)| \[[\w .-]{1,30}\]| #?\d{1,2})`;
/** Whose secret is meant, as in "the password for admin". */
const WHOSE = String.raw`(?: (?:for|of)(?: [^\s:=]{1,64}){1,3}?)`;

interface Link {
  pattern: RegExp;
  /** After a `loose` link, the next word is as often something else, so it has to look like a credential. */
  link: Place["link"];
  holds?(between: string, before: string, names: SecretNames): boolean;
}

function linkOf(link: Link["link"], source: string, holds?: Link["holds"], flags = ""): Link {
  return { pattern: new RegExp(source, `y${flags}`), link, holds };
}

const IN_TAG = /<(?:\w{1,32}:)?$|&lt;$| (?:name|key)=["']$/;
const HANDS_OVER = /^ (?:was |has been )?(?:successfully )?(?:created|generated|issued|rotated)(?: successfully)?[:.!]/;

/** The first that fits is taken. */
const LINKS: Link[] = [
  // The name is itself a value, and a field called `value` follows: YAML, JSON, XML attributes and elements.
  linkOf(
    "pair",
    String.raw`${CLOSE}(?:</[\w:]{1,20}>)?[\s,]{1,200}${CLOSE}(?:value|Value|content)${CLOSE}[ \t]*[:=][ \t]*`,
  ),
  linkOf("element", String.raw`</(?:name|key|Name|Key)>\s{0,200}<(?:value|Value|string)>\s{0,200}`),
  // A part of a multipart form, after its headers.
  linkOf(
    "part",
    String.raw`\\?"(?:${BREAK}Content-[\w-]{1,30}: [^\r\n\\]{1,100}){0,3}${BREAK}{2}`,
    (_between, before) => /; ?name=\\?"$/.test(before),
  ),
  // A page puts a label and its value in tags of their own, with a colon between them or in neighbouring cells.
  linkOf(
    "markup",
    String.raw`(?=:?[ \t]?<)(?:</(?:${TAG}|th|dt)>|<${TAG}(?: [^<>]{0,200})?>|<br ?/?>|:|&nbsp;|\s{1,80}(?!\s)){1,12}`,
    (between) => between.includes("<") && /<(?:td|dd)\b|(?:^|>)\s?:/i.test(between),
    "i",
  ),
  // A declaration with a type.
  linkOf(
    "assignment",
    String.raw`(?:(?:\??: ?| )${TYPE}(?: \| (?:null|None|undefined))?|\[\d{0,4}\]) ?= ?(?=["'\x60])`,
    undefined,
    "i",
  ),
  linkOf("assignment", String.raw`\??: [A-Z][A-Za-z.<>[\]]{1,40} = (?=["'\x60])`),
  linkOf("assignment", String.raw`${WHICH}?${CLOSE}[ \t]*(?::=|=>|=(?!=)|:(?!:|//))(?:\*\*(?=\s))?[ \t]*`),
  linkOf("element", String.raw`["']?(?: [^<>]{0,200})?(?<!/)(?:>|&gt;)\s{0,200}`, (_between, before) =>
    IN_TAG.test(before),
  ),
  linkOf("assignment", String.raw`${WHOSE} (?:is|was)(?: now)?:[ \t]*`),
  linkOf("loose", String.raw`${WHOSE}(?: (?:is|was)(?: now)? |(?<! (?:user|username|account|host)):[ \t]+)`),
  // A message that hands a token over, as in "Token created successfully: ". Its last word may announce an id instead.
  linkOf(
    "loose",
    String.raw`(?: [^\s:=]{1,15}){1,8}(?::[ \t]+|[:.!](?=\r?\n))`,
    (between, _before, names) =>
      HANDS_OVER.test(between) || (names.isAboutTokens && !describesSecret(between.replace(" created:", ""))),
  ),
  linkOf("loose", String.raw`${CLOSE}(?:[ \t]+(?:is|was)(?: now)?:?|,|[ \t]+[|→-])?[ \t]*(?<=[ \t,:])`),
];

const IN_CALL = /[([]\s?["']$/;
const STARTS_LINE =
  /(?:^|[\r\n]|\\n)[ \t]*(?:[-*>#] |export |set |ENV |ARG |\uFEFF)?(?:["']|\*\*)?(?:(?:Your|New|Temporary|Admin|Root|Database|DB|Wi-?[Ff]i) )?$/;
/** Settings of Redis and LDAP, which are no words of a sentence, and whose value follows a single space. */
const DIRECTIVE = /^(?:requirepass|masterauth|bindpw|rootpw|auth_pass)$/;

/** Where the value of the name that ends at `end` starts, if it has one. */
export function placeAfter(
  text: string,
  end: number,
  names: SecretNames,
  name: string,
  before: string,
): Place | undefined {
  for (const { pattern, link, holds } of LINKS) {
    pattern.lastIndex = end;
    const between = pattern.exec(text)?.[0];
    if (between === undefined || holds?.(between, before, names) === false) continue;
    // A path's last part may have a verb after a colon, and in a list a comma comes before another name.
    if ((between === ":" && before.endsWith("/")) || (between.startsWith(",") && link === "loose")) return undefined;
    const at = pattern.lastIndex;
    if (link === "markup" && isHeading(/^[^<]*/.exec(text.slice(at, at + 100))?.[0].trim() ?? "", names))
      return undefined;
    const place = { at, link, name, between, before, startsLine: link === "pair" || STARTS_LINE.test(before) };
    return link === "loose" && isArgument(text, place, names) ? { ...place, link: "argument" } : place;
  }
  return undefined;
}

/** Whether a syntax makes the word after a name its value, with no more than spaces or a comma between them. */
function isArgument(text: string, { at, name, between, before, startsLine }: Place, names: SecretNames): boolean {
  return (
    (name.startsWith("-") && /^(?:[ \t]+|["'], ?)$/.test(between)) ||
    (startsLine && /^(?:\t|[ \t]{2,})$/.test(between) && !isHeaderRow(text, at, names)) ||
    (between === " " && (DIRECTIVE.test(name) || /(?:ENV|setenv|set|login \S+) $/.test(before))) ||
    (IN_CALL.test(before) && /^["'],/.test(between) && /^(?:[A-Z][A-Z\d_]+|Authorization)$/.test(name)) ||
    (name === "PASSWORD" && between === " " && text[at] === "'")
  );
}

/** Whether what follows an aligned name is more headings. */
function isHeaderRow(text: string, at: number, names: SecretNames): boolean {
  const [rest = ""] = text.slice(at, at + 200).split(/[\r\n]/, 1);
  return /^[A-Za-z_ ]+(?:\t| {2})/.test(rest) || isHeading(rest.trim(), names);
}
