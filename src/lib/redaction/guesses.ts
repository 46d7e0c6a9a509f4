const COMPLAINT_OPENER =
  /^(?:required|invalid|missing|blank|incorrect|wrong|is|must|too|can't|cannot)(?: [a-z']+)*\.?$/i;
const SENTENCE =
  /^(?:ensure|this|the|that|your|please|should|has|have|does|may|is|must|not|a|an|enter|value|pass\w+|field|length)(?: [a-z',]+| \d{1,3}){2,20}\.?$/i;

/**
 * Whether text reads like a validation message. In an error, "must be longer" under the key `password` is about the
 * field and is not its value, so the model needs to see it unmasked.
 */
export function isComplaint(text: string): boolean {
  return text.length < 200 && (COMPLAINT_OPENER.test(text) || SENTENCE.test(text));
}

/** Whether a secret is unusual enough to mask wherever it appears. A word such as "required" is not. */
export function isDistinctive(secret: string): boolean {
  const isWord = secret.length < 16 && !/[^a-z ]/.test(secret.slice(1));
  return secret.length >= 8 && !isWord && !/^[a-z]+( [a-z]+){2}/i.test(secret);
}
