import type { Hide } from "./mask.ts";
import type { SecretNames } from "./names.ts";
import { redactTable } from "./table.ts";

// Each pattern captures what precedes the value, with the name inside it, and then the value.
const URL_PARAMETER = /((?:^|[?&;#])([\w.-]{1,64})=)([^&#\s"'<>\\]+)/g;
const URL_PASSWORD = /(:\/\/[^\s/:@]{0,200}:)([^\s/@]{1,200})(?=@)/g;
const IN_PROSE = [
  /("name"\s{0,20}:\s{0,20}"([\w.-]{1,64})"\s{0,20},\s{0,20}"value"\s{0,20}:\s{0,20}")((?:[^"\\]|\\.){1,8000})/g,
  /((?<![\w.-])([\w.-]{1,64})["']?[ \t]{0,4}[:=][ \t]{0,4}")((?:[^"\\]|\\.){1,8000})/g,
  /((?<![\w.-])([\w.-]{1,64})["']?[ \t]{0,4}[:=][ \t]{0,4}')([^'\n]{1,8000})/g,
  /(&quot;([\w.-]{1,64})&quot;\s{0,4}:\s{0,4}&quot;)((?:(?!&quot;).){1,8000})/g,
  /(<(?:\w{1,32}:)?([\w.-]{1,64})(?: [^<>]{0,200})?>)([^<]+)(?=<\/)/g,
  /(<(?:\w{1,32}:)?([\w.-]{1,64})(?: [^<>]{0,200})?><!\[CDATA\[)((?:(?!\]\]>).){1,8000})/gs,
  /(\bname: ["']?([\w.-]{1,64})["']?\r?\n[ \t]{0,80}value: ["']?)([^\s"']+)/g,
  /( name="([\w.-]{1,64})"(?:>| value="))([^<"]+)/g,
];
const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s*)([\w+/=\s\\:,]{16,20000})/g;
const UNQUOTED_NAME = /(?<![\w.-])([\w.-]{1,64})(=| = |: )/g;
const UNQUOTED_VALUE = /((?:Bearer|Basic|token) )?([^\s"'&,;<>]+)( [a-z]| \d)?/iy;

/** Masks private keys, columns of tables, and secrets in URLs and forms. This is safe for any string of a JSON reply. */
export function redactStructured(text: string, names: SecretNames, hide: Hide): string {
  // Private keys are masked first, because one spans lines and would upset a table. URLs go last, because a value in
  // one can run over a table's separator.
  const safe = redactTable(redactPrivateKeys(text, hide), names, hide);
  if (!safe.includes("=") && !safe.includes("@")) return safe;
  return byName(safe, URL_PARAMETER, names, hide).replace(
    URL_PASSWORD,
    (_match, before: string, password: string) => before + hide(password),
  );
}

/** Masks the values of secret names in text of any format: broken JSON, XML, YAML, a form or an error message. */
export function redactProse(text: string, names: SecretNames, hide: Hide): string {
  const quoted = IN_PROSE.reduce(
    (result, pattern) => byName(result, pattern, names, hide),
    redactStructured(text, names, hide),
  );
  return unquoted(quoted, names, hide);
}

function redactPrivateKeys(text: string, hide: Hide): string {
  if (!text.includes("PRIVATE KEY-")) return text;
  return text.replace(PRIVATE_KEY, (_match, header: string, key: string) => header + hide(key));
}

function byName(text: string, pattern: RegExp, names: SecretNames, hide: Hide): string {
  return text.replace(pattern, (match, before: string, name: string, value: string) =>
    names.treatment(name) ? before + hide(value) : match,
  );
}

/**
 * Masks unquoted values, as in `password=x`. It finds the names first, so that in `error: password=x` the value of
 * `error` does not swallow the secret.
 */
function unquoted(text: string, names: SecretNames, hide: Hide): string {
  let result = "";
  let copiedTo = 0;
  for (const { 0: before, 1: name = "", 2: separator, index } of text.matchAll(UNQUOTED_NAME)) {
    if (index < copiedTo || !names.treatment(name)) continue;
    UNQUOTED_VALUE.lastIndex = index + before.length;
    const [, scheme = "", value, moreWords] = UNQUOTED_VALUE.exec(text) ?? [];
    // "password: must be longer" is a sentence about the field.
    if (
      value === undefined ||
      value === "|" ||
      (separator === ": " && !scheme && moreWords && /^[a-z]{1,12}$/i.test(value))
    )
      continue;
    const start = index + before.length + scheme.length;
    result += text.slice(copiedTo, start) + hide(value);
    copiedTo = start + value.length;
  }
  return result + text.slice(copiedTo);
}
