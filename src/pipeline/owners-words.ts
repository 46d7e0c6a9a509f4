/** The sentences of a refusal that tell a model what to do next, or speak of what only a model has. */
const FOR_MODEL =
  /\b(?:toolweir_(?:history|task)|_confirm|_idempotency_key with|new _idempotency_key|"_\w+"|the user)\b|^(?:Call again|Check with a read|Do not|If it did not happen|Make the remaining|Repeat|Search for|Send only|The token given|To send|To try again|Use a new)/;

/** A refusal's message, which was written for a model, as the account's owner should read it. */
export function inOwnersWords(message: string): string {
  const [first = "", ...details] = message.split("\n");
  const sentences = first
    .replace(", and no token can stand in for it", "")
    .replace("The user declined.", "It was declined.")
    .replace("This _idempotency_key", "The agent's idempotency key")
    .split(/(?<=\.) (?=[A-Z])/);
  return [sentences.filter((sentence) => !FOR_MODEL.test(sentence)).join(" "), ...details].join("\n");
}
