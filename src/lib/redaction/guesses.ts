const UNSPEAKABLE = /[b-df-hj-np-tv-xz]{5}|q[^ul]/i;
/** A URL, a path, a date, an ARN, a version, or the name of an algorithm. */
const NO_CREDENTIAL =
  /^(?:[a-z][a-z\d+]{1,20}:\/\/|\.{0,2}\/(?:[a-z]{2,}\/|[\w/]*[._-])|\d{4}-\d\d-\d\d|arn:|v?\d+\.\d+[\d.]*$|(?:sha|md|aes|rsa|[hre]s|ed|base|oauth|utf|pkcs|argon|pbkdf|x)-?\d+[a-z]{0,2}(?:-\w{2,6})?$)/i;
/** The parts of a name that have a digit, as in `AWS_S3_KEY` and `db-login-v2`. */
const TERM = /^(?:[a-z]?\d|ec2|k8s|oauth2|auth0|base64|x509|2fa)$/i;
/** What an upstream writes in the place of a secret that it does not give out, with or without the secret's ends. */
const PLACEHOLDER =
  /[*•●]{3}|^[xX#*._-]+$|^[\w-]{0,12}(?:\.{3}|…|x{8,40})\w{0,6}$|^[[<(_$*]{0,2}(?:redacted|hidden|masked|filtered|removed|encrypted|sensitive(?: value)?|concealed|not shown)[\]>)_$*]{0,2}$/i;

/** Whether text could be an ordinary word, such as "postgres" or "required". */
export function isWord(text: string): boolean {
  return /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,15})$/.test(text) && !UNSPEAKABLE.test(text);
}

/** Whether text is words that are joined as in the name of a resource or a variable, such as `ingress-tls`. */
export function isJoinedWords(text: string): boolean {
  if (text.length > 100 || (text !== text.toLowerCase() && text !== text.toUpperCase())) return false;
  const parts = text.split(/[-_./]/);
  return parts.length > 1 && parts.every((part) => isWord(part) || TERM.test(part));
}

export function isPlaceholder(text: string): boolean {
  return text.length < 200 && PLACEHOLDER.test(text);
}

/** Whether a secret is unusual enough to mask wherever it appears. A word or a few words are not. */
export function isDistinctive(secret: string): boolean {
  if (secret.length < 8 || isPlaceholder(secret) || /^[a-z]+( [a-z]+){2}/i.test(secret)) return false;
  const words = secret.length < 16 ? secret.split(/[ _]/) : [secret];
  return words.length > 2 || !words.every(isWord);
}

/** Whether most of the pieces of a name are words that can be said. */
export function isSpoken(pieces: string[]): boolean {
  const spoken = pieces.filter((piece) => piece.length > 2 && /[aeiouy]/i.test(piece) && isWord(piece));
  return spoken.join("").length >= 0.75 * pieces.join("").length;
}

/** Whether text reads as a generated token, and not as a name, an address, a date or a number. */
export function looksRandom(text: string): boolean {
  if (text.length < 16 || !/^[\w.~+/=:|$!*%#-]+$/.test(text) || NO_CREDENTIAL.test(text)) return false;
  const sample = text.slice(-200);
  if (/(?:^|[^A-Za-z])(?=[\d-]{0,30}[a-f])[\da-f-]{16,}$/i.test(sample) && /\d/.test(sample)) return true;
  if (/^(?:[a-z\d]+|[A-Z\d]+)$/.test(sample) && /\d[A-Za-z]|^[A-Za-z]{24}/.test(sample)) return true;
  // A name changes between letters, capitals and digits only where a word ends. A token does so all the time.
  const pieces = sample.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  const changes = pieces.length - (sample.match(/[A-Za-z\d]+/g)?.length ?? 0);
  return (changes >= 3 && !isSpoken(pieces)) || pieces.some((piece) => piece.length >= 12 && UNSPEAKABLE.test(piece));
}

/** Whether one word could be a password that a person chose, such as `hunter2`, or a generated one. */
export function looksUnusual(text: string): boolean {
  if (text.length < 6 || /\s|\][([]/.test(text) || NO_CREDENTIAL.test(text)) return false;
  const isMixed = /\d/.test(text) && /[A-Za-z].*[A-Za-z]/.test(text.slice(0, 200));
  return (isMixed && !isJoinedWords(text)) || looksRandom(text);
}
