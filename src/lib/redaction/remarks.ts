// Words about a secret, which stand where the secret could: a complaint, a label or a title.

const LONGEST = 200;
const COMPLAINT_OPENER =
  /^(?:required|invalid|missing|blank|incorrect|wrong|is|must|too|can't|cannot|unauthori[sz]ed|unauthenticated|forbidden|denied|expired|revoked|malformed|mismatch)(?:[ _][a-z']+)*\.?$/i;
const SENTENCE =
  /^(?:ensure|this|the|that|your|please|should|has|have|does|may|is|must|not|a|an|enter|value|pass\w+|field|length)(?: [a-z',]+| \d{1,3}){2,20}\.?$/i;
/** Words and small numbers, with the punctuation of a sentence. A password that a message quotes seldom passes for one. */
const PLAIN_WORDS = /^(?:\(?(?:[A-Za-z][a-z'’]{0,19}|[A-Z]{2,4}|\d{1,3})(?:\(s\))?[,.:;!)]{0,2}(?:[ /-]|$)){2,40}$/;
const COMPLAINS =
  /\b(?:must|should|cannot|can['’]t|does(?:n['’]t| not)|too (?:short|long|weak|common|similar)|at (?:least|most)|m(?:in|ax)imum|characters?|required|invalid|incorrect|not (?:found|valid|allowed|set))\b/i;

const LABEL = /^(?!My )\p{Lu}[\p{Ll}'’]{0,19}(?:[ -]\p{L}[\p{Ll}'’]{0,19}){0,12}[.:?!…]?$/u;
const ABBREVIATION = /\b(?:API|JWT|SSH|SMTP|OAuth|DB)\b/g;
const NAMES_SECRET =
  /(?<!\p{L})(?:passwords?|passphrase|secrets?|keys?|tokens?|cookies?|authori[sz]ation|passwort|kennwort|schlüssel|mot de passe|clé|contraseña|clave|senha|chave|chiave|wachtwoord|hasło|lösenord|пароль|ключ)(?!\p{L})/iu;
const LABEL_WITHOUT_CASE = /^(?:パスワード|密码|密碼|비밀번호)[\p{Lo}ー ]{0,20}$/u;

/**
 * Whether text reads like a validation message. In an error, "must be longer" under the key `password` is about the
 * field and is not its value, so the model needs to see it unmasked.
 */
export function isComplaint(text: string): boolean {
  if (text.length >= LONGEST) return false;
  if (COMPLAINT_OPENER.test(text) || SENTENCE.test(text)) return true;
  return text.includes(" ") && COMPLAINS.test(text) && PLAIN_WORDS.test(text);
}

/** Whether text is what a form calls a secret's field, as "API key" and "Mot de passe" are in a file of translations. */
export function isLabel(text: string): boolean {
  if (text.length >= LONGEST) return false;
  return LABEL_WITHOUT_CASE.test(text) || (LABEL.test(text.replace(ABBREVIATION, "Api")) && NAMES_SECRET.test(text));
}
