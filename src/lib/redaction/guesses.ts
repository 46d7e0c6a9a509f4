const COMPLAINT_OPENER =
  /^(?:required|invalid|missing|blank|incorrect|wrong|is|must|too|can't|cannot)(?: [a-z']+)*\.?$/i;
const SENTENCE =
  /^(?:ensure|this|the|that|your|please|should|has|have|does|may|is|must|not|a|an|enter|value|pass\w+|field|length)(?: [a-z',]+| \d{1,3}){2,20}\.?$/i;
const UNSPEAKABLE = /[b-df-hj-np-tv-xz]{5}|q[^ul]/i;
/** A URL, a path, a date, an ARN, a version, or the name of an algorithm. */
const NO_CREDENTIAL =
  /^(?:[a-z][a-z\d+]{1,20}:\/\/|\.{0,2}\/(?:[a-z]{2,}\/|[\w/]*[._-])|\d{4}-\d\d-\d\d|arn:|v?\d+\.\d+[\d.]*$|(?:sha|md|aes|rsa|[hre]s|ed|base|oauth|utf|pkcs|argon|pbkdf|x)-?\d+[a-z]{0,2}(?:-\w{2,6})?$)/i;
const REFERENCE =
  /^(?:\$\{.*\}|\$\(.*\)|\$[A-Z][A-Z_]+\d?|\{\{.*\}\}|\{[a-zA-Z_.]+\}|<[a-zA-Z_ -]+>|\[\w+\]|%\w+%|%[sv]|\.{3}|(?:YOUR|your)[_-][A-Za-z_-]+)$/;

/**
 * Whether text reads like a validation message. In an error, "must be longer" under the key `password` is about the
 * field and is not its value, so the model needs to see it unmasked.
 */
export function isComplaint(text: string): boolean {
  return text.length < 200 && (COMPLAINT_OPENER.test(text) || SENTENCE.test(text));
}

/** Whether text could be an ordinary word, such as "postgres" or "required". */
export function isWord(text: string): boolean {
  return /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,15})$/.test(text) && !UNSPEAKABLE.test(text);
}

/** Whether a secret is unusual enough to mask wherever it appears. A word or a few words are not. */
export function isDistinctive(secret: string): boolean {
  if (secret.length < 8 || /^[a-z]+( [a-z]+){2}/i.test(secret)) return false;
  const words = secret.length < 16 ? secret.split(/[ _]/) : [secret];
  return words.length > 2 || !words.every(isWord);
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
  const spoken = pieces.filter((piece) => /^\D{3,}$/.test(piece) && /[aeiouy]/i.test(piece) && isWord(piece));
  const isSpoken = spoken.join("").length >= 0.75 * pieces.join("").length;
  return (changes >= 3 && !isSpoken) || pieces.some((piece) => piece.length >= 12 && UNSPEAKABLE.test(piece));
}

/** Whether one word could be a password that a person chose, such as `hunter2`, or a generated one. */
export function looksUnusual(text: string): boolean {
  if (text.length < 6 || /\s|\][([]/.test(text) || NO_CREDENTIAL.test(text)) return false;
  return (/\d/.test(text) && /[A-Za-z].*[A-Za-z]/.test(text.slice(0, 200))) || looksRandom(text);
}

/** Whether text stands for a secret that is kept elsewhere, as `${DB_PASSWORD}` and `<your key>` do. */
export function isReference(text: string): boolean {
  return text.length < 200 && REFERENCE.test(text);
}
