import { Buffer } from "node:buffer";
import type { Mark } from "./cover.ts";
import { matchAt } from "./scan.ts";

const BEGIN =
  /-{4,5} ?BEGIN [A-Z\d ]{0,30}(?:PRIVATE|SECRET|OpenVPN Static) (?:KEY|key)(?: BLOCK| V1)? ?-{4,5}|Private-Lines: \d+/g;
/** A line break may be written as `\n`, where the key is inside JSON or a variable. */
const GAP = /(?:\s|\\[rn]){0,200}/y;
/** The body of a key that was cut off: headers such as `Proc-Type:`, and lines of base64. */
const UNENDED = /(?:[A-Z][\w-]{1,20}: [^\r\n\\]{1,200}|[\w+/=]{16,}|\s|\\[rn/]){1,2000}[\w+/=]*/y;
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
  if (!text.includes("BEGIN ") && !text.includes("Private-Lines")) return;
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

function bodyOf(rest: string): string {
  const end = rest.search(/-{4,5} ?END |Private-MAC/);
  if (end >= 0) return rest.slice(0, end);
  return matchAt(UNENDED, rest, 0) ?? "";
}
