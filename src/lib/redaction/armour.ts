import { Buffer } from "node:buffer";
import type { Mark } from "./cover.ts";
import { base64AtEnd } from "./key-tail.ts";
import { matchAt } from "./scan.ts";

const LABEL = String.raw`[A-Z\d ]{0,30}(?:PRIVATE|SECRET|OpenVPN Static) (?:KEY|key)(?: BLOCK| V1)? ?-{4,5}`;
const BEGIN = new RegExp(String.raw`-{4,5} ?BEGIN ${LABEL}|Private-Lines: \d+`, "g");
const END = new RegExp(`-{4,5} ?END ${LABEL}|Private-MAC:`, "g");
/** A line break may be written as `\n`, where the key is inside JSON or a variable. */
const GAP = /(?:\s|\\[rn]){0,200}/y;
/** The body of a key that was cut off: headers such as `Proc-Type:`, and lines of base64. */
const UNENDED = /(?:[A-Z][\w-]{1,20}: [^\r\n\\]{1,200}|[\w+/=]{16,}|\s|\\[rn/]){1,2000}[\w+/=]*/y;
const BODY_END = /-{4,5} ?END |Private-MAC/;
const HAS_BODY = /[A-Za-z0-9+/]{16}/;
/** How `-----BEGIN` starts in base64, which is how a kubeconfig or a Kubernetes secret holds a key. */
const ENCODED = /LS0tLS1CRUdJTi[A-Za-z0-9+/]{50,}=*/g;

/** Finds the bodies of PEM, PGP, SSH and PuTTY private keys. The lines around a body stay, to say what it was. */
export function findPrivateKeys(text: string, mark: Mark): void {
  if (text.includes("LS0tLS1CRUdJTi"))
    for (const { 0: encoded, index } of text.matchAll(ENCODED)) {
      // A bundle may put a certificate before its key.
      if (Buffer.from(encoded, "base64").includes("PRIVATE KEY")) mark(index, index + encoded.length);
    }
  if (text.includes("BEGIN ") || text.includes("Private-Lines")) findAfterHeaders(text, mark);
  if (text.includes("END ") || text.includes("Private-MAC")) findBeforeFooters(text, mark);
}

function findAfterHeaders(text: string, mark: Mark): void {
  const headers = [...text.matchAll(BEGIN)];
  for (const [number, { 0: header, index }] of headers.entries()) {
    const gap = matchAt(GAP, text, index + header.length) ?? "";
    const start = index + header.length + gap.length;
    const rest = text.slice(start, headers[number + 1]?.index);
    const body = bodyOf(rest)
      .trimEnd()
      .replace(/(?:\\[rn]){1,2}$/, "");
    if (HAS_BODY.test(body)) mark(start, start + body.length);
  }
}

/** Finds the keys whose start was cut off. */
function findBeforeFooters(text: string, mark: Mark): void {
  let from = 0;
  for (const { 0: footer, index } of text.matchAll(END)) {
    const before = text.slice(from, index);
    const header = [...before.matchAll(BEGIN)].at(-1);
    const isWhole = header !== undefined && !BODY_END.test(before.slice(header.index));
    const body = isWhole ? undefined : base64AtEnd(before);
    if (body) mark(from + body.start, from + body.end);
    from = index + footer.length;
  }
}

function bodyOf(rest: string): string {
  const end = rest.search(BODY_END);
  if (end >= 0) return rest.slice(0, end);
  return matchAt(UNENDED, rest, 0) ?? "";
}
