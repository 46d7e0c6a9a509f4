import { isOpenName } from "../lib/redaction/names.ts";
import { LONGEST_NAME, wordsOf } from "../lib/words.ts";

const OF_TOKENS = /^(?:(?:api|access|auth)?(?:token|key)|secret|credential|pat)s?$/;
const OF_SIGNING_IN = /^(?:login|signin|auth|authenticate|oauth2?|sessions?|authorizations?)$/;
/** Such keys are meant to be seen, or are not credentials at all. */
const OF_OTHER_KEYS = /^(?:public|publishable|gpg|pgp|jwks|foreign|primary|kv|idempotency|translations?)$/;
const BARE = ["token", "key", "data", "value"];
const HOLDS_A_TOKEN = /^(?:token|key|sha1|plain|plaintext|hash)$/;

/**
 * Where a value that looks random is a secret, in an operation that is about tokens or keys. `subject` is its path and
 * its name. `declared` is the text fields that its replies are known to have, which are often not all of them.
 */
export function tokenFieldsOf(subject: string, declared: () => string[] = () => []): string[] {
  const words = wordsOf(subject.replace(/\{[^}]*\}/g, "/").slice(0, 2 * LONGEST_NAME));
  if (words.some((word) => OF_OTHER_KEYS.test(word))) return [];
  if (!words.some((word) => OF_TOKENS.test(word)))
    return words.some((word) => OF_SIGNING_IN.test(word)) ? ["token"] : [];
  const others = declared().filter((name) => HOLDS_A_TOKEN.test(wordsOf(name).at(-1) ?? "") && !isOpenName(name));
  return [...new Set([...BARE, ...others])];
}
