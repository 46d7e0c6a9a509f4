// What we masked in a write's reply may be the only copy of a new secret, so a person can collect it.

import { redactorFor } from "../connectors/redactor.ts";
import { type Done, dataOf, isDone, type Outcome } from "../core/outcome.ts";
import { randomHex } from "../lib/crypto.ts";
import { type Json, objectOf, toText } from "../lib/json.ts";
import { isPlaceholder } from "../lib/redaction/guesses.ts";
import { scalarsIn } from "../lib/strings.ts";
import { MINUTE } from "../lib/time.ts";
import { hasWord, LONGEST_NAME, wordsOf } from "../lib/words.ts";
import { reveals } from "../state/reveals.ts";
import type { NewRecord } from "../state/tenant/records.ts";
import type { Call } from "./types.ts";
import type { Begun } from "./undo/capture.ts";

const REVEAL_LIFE = 10 * MINUTE;
/** A row holds at most 2 MB, and the write's result is in it too. */
const LARGEST_SEALED = 800_000;
const HELD_A_SECRET = "The reply held a secret, which is masked here.";
const RENEWS = "rotate regenerate generate renew reissue reset roll refresh".split(" ");
/** Verbs of a write that acts on what exists, or only looks at it. */
const KEEPS = [
  "update edit set patch modify change rename replace move delete remove archive unarchive restore",
  "disable enable cancel pause unpause resume suspend unsuspend deactivate stop restart retry lock unlock",
  "test search query list find filter lookup",
].flatMap((verbs) => verbs.split(" "));
const SECRETS = "token key secret password credentials".split(" ");

export async function revealRecord(
  call: Call,
  action: string,
  outcome: Outcome,
  begun: Begun,
): Promise<NewRecord | undefined> {
  const { scope, tool } = call;
  if (scope.caller.kind === "anonymous" || !(isDone(outcome) || outcome.status === "partial")) return undefined;
  const secret = producedBy(call, outcome, begun);
  if (secret.length === 0) return undefined;
  const kept = { meta: { tool: tool.name, action }, secret, expiresAt: Date.now() + REVEAL_LIFE };
  const record = await reveals.record(scope, randomHex(16), kept);
  return (record.sealed?.length ?? 0) > LARGEST_SEALED ? undefined : record;
}

export function revealNote(origin: string, { id }: NewRecord): string {
  return `${HELD_A_SECRET} For ten minutes, the owner can reveal it once at ${origin}/console/secrets/${id}`;
}

export function isRevealNote(note: string): boolean {
  return note.startsWith(HELD_A_SECRET);
}

/** A reply also repeats the secrets that its record already had, and those that were sent. */
function producedBy(call: Call, outcome: Outcome, begun: Begun): { name: string; value: string }[] {
  const { scope, tool, redaction, judged, undoes } = call;
  const secrets = redaction.withheld;
  if (secrets.length === 0 || undoes !== undefined) return [];
  const record = "baseline" in begun ? begun.baseline.state.clear : undefined;
  if (!record && !tool.rules.showOnce && onlyEdits(call, outcome)) return [];
  const earlier: Json = [judged, record ?? ("reversal" in begun ? begun.reversal.change?.before : undefined) ?? null];
  const redactor = redactorFor(scope, tool.connector);
  redactor.json(earlier);
  const old = new Set([...scalarsIn(earlier).map(([text]) => text), ...redactor.found.map(({ value }) => value)]);
  return secrets.filter(({ value }) => !old.has(value) && !isPlaceholder(value));
}

/** Whether a write changes or finds records that exist, and does not ask for a new secret. */
function onlyEdits(call: Call, outcome: Outcome): boolean {
  const { tool, judged } = call;
  const { http } = tool.detail;
  const said = [tool.localName, http?.path ?? "", ...scalarsIn(judged).map(([, name]) => name)];
  if (said.some((name) => hasWord(name, RENEWS)) || (isDone(outcome) && outcome.httpStatus === 201)) return false;
  const ending =
    http?.path
      .split("/")
      .at(-1)
      ?.replace(/\{[^}]*\}/g, "") ?? "";
  // A PUT to a token's own address often replaces the token.
  if (http?.method === "PUT" && hasWord(ending, SECRETS)) return false;
  if (http && http.method !== "POST") return true;
  const [verb = ""] = wordsOf(tool.localName.slice(0, LONGEST_NAME));
  if (KEEPS.includes(verb) || (verb !== "create" && KEEPS.includes(wordsOf(ending).join("")))) return true;
  return ending !== "" && !hasWord(ending, SECRETS) && isDone(outcome) && isAddressed(call, outcome);
}

/** Whether the reply is the record that the path names, as after `POST /hooks/1/mute`, and not a new one under it. */
function isAddressed({ tool, judged }: Call, outcome: Done): boolean {
  const { path = "", parameters = [] } = tool.detail.http ?? {};
  const { id } = objectOf(dataOf(outcome));
  // The first record of a collection may have the same number as its parent.
  if (id === undefined || /[^s]s$/.test(path)) return false;
  return parameters.some((parameter) => parameter.in === "path" && toText(judged[parameter.argument]) === toText(id));
}
