import { SECRET_DATA } from "../lib/redaction/names.ts";
import { isOpenName, namesToken } from "../lib/redaction/usual-names.ts";
import { LONGEST_NAME, wordsOf } from "../lib/words.ts";

const OF_TOKENS = /^(?:(?:api|access|auth)?(?:token|key)|secret|credential|pat)s?$/;
/** In a summary, a bare "key" is more often how a record is looked up, and a token may be how the caller signs in. */
const SAYS_TOKENS =
  /(?<!\b(?:by|with|using|via|requires?|page|next|sync) (?:\w{1,20} ){0,2})\b(?:tokens?|secrets?|credentials?|(?:api|access|signing) keys?)\b/i;
/** These give out a token under that very name. */
const OF_SIGNING_IN = /^(?:login|signin|auth|authenticate|oauth2?|sessions?|authorizations?|runners?|triggers?)$/;
/** Such keys are meant to be seen, or are not credentials at all. */
const OF_OTHER_KEYS = /^(?:public|publishable|gpg|pgp|jwks|foreign|primary|kv|idempotency|translations?)$/;
const BARE = ["token", "key", "data", "value"];
const HOLDS_A_TOKEN = /^(?:token|key|sha1|plain|plaintext|hash)$/;

/**
 * Where a value that looks random is a secret, in an operation that is about tokens or keys. `subject` is its path and
 * its name. `declared` is the text fields that its replies are known to have, which are often not all of them.
 */
export function tokenFieldsOf(subject: string, declared: () => string[] = () => [], summary = ""): string[] {
  const words = wordsOf(subject.replace(/\{[^}]*\}/g, "/").slice(0, 2 * LONGEST_NAME));
  const said = summary.slice(0, LONGEST_NAME);
  const topic = /\bpublic/i.test(said) ? "" : (SAYS_TOKENS.exec(said)?.[0] ?? "");
  const isOfSecrets = [...words, topic].some((word) => /^secrets?$/i.test(word));
  // Vault keeps its secrets in a store called `kv`.
  if (words.some((word) => OF_OTHER_KEYS.test(word) && !(isOfSecrets && word === "kv"))) return [];
  if (topic === "" && !words.some((word) => OF_TOKENS.test(word)))
    return words.some((word) => OF_SIGNING_IN.test(word)) ? ["token"] : [];
  const others = declared().filter(
    (name) => namesToken(name) || (HOLDS_A_TOKEN.test(wordsOf(name).at(-1) ?? "") && !isOpenName(name)),
  );
  return [...new Set([...BARE, ...others, ...(isOfSecrets ? [SECRET_DATA] : [])])];
}
