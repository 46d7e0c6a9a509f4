// What the words of a field's name say about its value, in any API.

import { wordsOf } from "../words.ts";
import type { Treatment } from "./names.ts";

const either = (words: string): string => `(?:${words.replaceAll(" ", "|")})`;

/** Every usual name holds one of these, so text without them needs no closer look. */
export const STEMS = either(
  "pass pwd pw\\b secret token key auth cookie jwt credential psk mnemonic salt securejson (?:recovery|backup).?code",
);
const HOLDERS = either(
  "db database sql pg redis smtp mail ftp ssh ldap proxy admin root user auth login wifi store key become sudo bind require",
);

// The endings that make a field name secret, as in `smtp_password` and `stripe.accessToken`. A bare "token" is not one,
// because page tokens are named that way.
const SECRET_ENDING = new RegExp(
  `(?:${[
    "pass(?:word|wd|phrase|code)|pwd|secret",
    `${HOLDERS}(?:pass|pw)`,
    `${either("api private secret secretaccess signing encryption master preshared sharedaccess fernet unseal secureauth loggedin nonce")}key`,
    `${either("auth loggedin nonce")}salt|${either("rediscli master")}auth|erlangcookie|securejson(?:data)?`,
    `${either("recovery backup")}codes`,
    `${either("access refresh auth authentication authorization api bot bearer session private security secret webhook")}token`,
    `${either("github gitlab slack jwt personal ^id")}token|^authorizationheader`,
  ].join("|")})$`,
);
// Names that are secret only when their value is text. As objects they are ordinary records, such as a card's
// authorization or a page of API keys.
const SECRET_AS_TEXT =
  /^(?:(?:proxy|http|x)?authorization|(?:set|http)?cookie)$|(?:password|apikey|accesstoken|unsealkey|recoverykey|fernetkey)s$|(?:jwt|psk)$/;
// Names that are a credential in some APIs, and an id or a label in others.
const SECRET_IF_RANDOM = new RegExp(
  `(?:${[
    `${either("access account admin app application auth client consumer deploy hmac integration license licence")}key`,
    `${either("primary secondary recovery routing server service servicerole shared stream subscription webhook write")}key`,
    `${either("admin agent app bootstrap ci client deploy identity ingest integration invite invitation join login npm")}token`,
    `${either("recovery registration reset password runners? sas service signing vault verification")}token`,
    "^auth|basicauth|(?:session|auth)cookie",
  ].join("|")})$`,
);
const SECRET_IF_UNUSUAL = /(?:secrets|credentials?|^pass|^pw|^cookies|recoverycode|backupcode)$/;
/** Fields that give the name of a Kubernetes Secret, far more often than a secret itself. */
const NAMES_ANOTHER = new RegExp(`${either("tls ssl cert certificate ^ca")}secrets?$`);
/** Names that only look like a secret's: a rule of sudo, and AWS's key against repeats. */
const NO_SECRET = /^(?:NOPASSWD|ClientToken)$/;
const TICKET = new RegExp(`${either("boarding day season guest first second render")}pass$`);
const OWNED_PASSWORD = new RegExp(`^(?:${HOLDERS}|new|old|current|temporary|master)?password$`);
const TOKEN_ITSELF = new RegExp(`^${either("token key value raw plain plaintext cleartext encoded sha1 result")}$`);
const OF_A_TOKEN = new RegExp(`^${either("string text clear full new generated unmasked material secret")}$`);
/** Names of maps whose every value may be a secret. */
const OF_MANY = /(?:secrets|credentials?|passwords|keys|tokens|cookies)$/i;

/** Words after a secret's name that leave it as secret: `password_hash`, `SecretString`, `API_KEY_PROD`. */
const AFTER = new RegExp(
  `^${either("\\d{1,2} v\\d value string text plain plaintext raw binary data base base64 b64 hex pem hash digest encrypted confirm confirmation old new prod production live test dev staging")}$`,
);
/** First words of names that describe a secret without holding one, such as `has_password` and `masked_secret`. */
const ABOUT = new RegExp(
  `^${either("has is use uses masked redacted require requires must allow show include checksum")}$`,
);
/** Words that make a name an event, a count or a title: "Forgot password", `reset_password`, "Rotate the secret". */
const IN_A_PHRASE = new RegExp(
  `^${either("forgot forgotten lost reset resets change changed update updated rotate rotated revoke revoked create created delete deleted set enter view viewed click clicked invalid wrong incorrect bad failed expired missing weak no without with by per num count total min max top trade the a your my our of for to s")}$`,
);
/** First words of the names under which events are counted, such as `invalid_api_key`. */
const COUNTED = new RegExp(
  `^${either("forgot forgotten lost invalid wrong incorrect bad failed expired missing weak no num count total")}$`,
);
/** Last words of the fields that say which secret an object is, and not what it is. */
const DESCRIBES = new RegExp(
  `^${either("id ids uid arn ref name namespace username user owner by object type kind format status state description title label path mode version scope scopes permissions length count prefix at on date time timestamp created updated expires expiry expiration ttl used last4 four 4 suffix fingerprint")}$`,
);
const OPEN = /page|paging|next|prev|cursor|continu|sync|marker|offset|after|before|public|publishable|anon|idempoten/i;

const HAS_STEM = new RegExp(STEMS, "i");

export function usualTreatment(name: string): Treatment | null {
  if (!HAS_STEM.test(name) || NO_SECRET.test(name)) return null;
  const words = wordsOf(name);
  while (words.length > 1 && AFTER.test(words.at(-1) ?? "")) words.pop();
  if (words.length > 1 && ABOUT.test(words[0] ?? "")) return null;
  const folded = words.join("").replace(/(?<!\d)\d{1,2}$/, "");
  if (/(?:public|publishable)(?:api|client|access)?(?:key|token)$/.test(folded)) return null;
  if (/(?:existing|pull)secrets?$/.test(folded)) return "mask_random";
  if (NAMES_ANOTHER.test(folded) || name === "--secret") return "mask_unusual";
  if (SECRET_ENDING.test(folded) || name === "AUTH_KEY") return treatmentOfPhrase(name, words, folded);
  if (SECRET_AS_TEXT.test(folded)) return "mask_text";
  if (SECRET_IF_UNUSUAL.test(folded) || words.at(-1) === "mnemonic") return "mask_unusual";
  if (/^p(?:ass|w)$/.test(words.at(-1) ?? "") && !name.includes(" ") && !TICKET.test(folded)) return "mask_unusual";
  if (SECRET_IF_RANDOM.test(folded)) return "mask_random";
  // In the capitals of an environment variable, these words are not used for paging or for ids.
  if (!/^[A-Z][A-Z\d_]+$/.test(name) || isOpenName(name)) return null;
  if (/_(?:TOKEN|PASS|PW|AUTH|SALT)$/.test(name)) return "mask_unusual";
  return /^TOKEN$|_KEY$/.test(name) ? "mask_random" : null;
}

/** A name with a secret's ending is a secret's, unless its other words make it a phrase. */
function treatmentOfPhrase(name: string, words: string[], folded: string): Treatment {
  const isSpaced = name.trim().includes(" ");
  const before = isSpaced ? words.slice(0, -1) : words.slice(-2, -1);
  if (before.some((word) => IN_A_PHRASE.test(word))) return "mask_unusual";
  // A title, an event or a page's address has a count or a record under it, which is no secret.
  const isProse = isSpaced ? !OWNED_PASSWORD.test(folded) : name.startsWith("/") || COUNTED.test(words[0] ?? "");
  return isProse ? "mask_text" : "mask_secret";
}

/** Whether a name is one that an operation about tokens or keys gives to the token itself, such as `plainTextToken`. */
export function namesToken(name: string): boolean {
  const words = wordsOf(name);
  const folded = words.join("");
  // The build decides on the bare names, since an operation may page by one of them.
  if (/^(?:token|key|value)$/.test(folded) || isOpenName(name)) return false;
  // The caller has to send these, as when it confirms that a token is to be deleted.
  if (/^(?:client(?:request)?|confirm(?:ation)?)token$/.test(folded)) return false;
  if (folded === "secretid" || words.at(-1) === "token") return true;
  return (
    words.some((word) => TOKEN_ITSELF.test(word)) &&
    words.every((word) => TOKEN_ITSELF.test(word) || OF_A_TOKEN.test(word))
  );
}

/** Whether a name is that of a paging token or a public key. */
export function isOpenName(name: string): boolean {
  return OPEN.test(name);
}

export function namesMany(name: string): boolean {
  return OF_MANY.test(name);
}

export function describesSecret(field: string): boolean {
  return DESCRIBES.test(wordsOf(field.slice(-100)).at(-1) ?? "");
}
