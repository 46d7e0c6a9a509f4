import { findAlignedColumns } from "./aligned.ts";
import { findPrivateKeys } from "./armour.ts";
import { findAssignments } from "./assignments.ts";
import { findCommands } from "./commands.ts";
import type { Mark } from "./cover.ts";
import { findInserted } from "./inserts.ts";
import { findSecretManifests } from "./manifests.ts";
import type { SecretNames } from "./names.ts";
import { findShapes } from "./shapes.ts";
import { findColumns } from "./table.ts";
import { findUrlCredentials } from "./urls.ts";
import { isOpenName } from "./usual-names.ts";
import { blankColours, unescaped, type View, withoutColours } from "./views.ts";

/** Shorter text has no room for a secret's name and its value. */
const SHORTEST = 5;
/** Shorter than any key, and with no room for a name and a value. */
const ONE_WORD = /^[\w./-]{0,15}$|^\d{4}-\d\d-\d\dT[\d:.Z+-]{5,24}$/;
const LONG_WORD = 16;
/** A short secret that has no name is in a URL, in quotes, or after a flag or one of a few commands. */
const LEADS = /[%@']| -|::|sqlplus/;
const DEEPEST_URL = 3;
const NAME_BEFORE = /([\w-]{1,64})["']?[=:] ?["']?$/;

/** A quick test that most strings fail, and that saves them every search. */
export function mayHoldSecret(text: string, names: SecretNames): boolean {
  if (text.length < SHORTEST || ONE_WORD.test(text)) return false;
  return hasLongWord(text) || LEADS.test(text) || names.mayBeIn(text);
}

function hasLongWord(text: string): boolean {
  let start = 0;
  while (start + LONG_WORD <= text.length) {
    const space = text.lastIndexOf(" ", start + LONG_WORD - 1);
    if (space < start) return true;
    start = space + 1;
  }
  return false;
}

/** Finds the secrets in text of any format, by shape and by name. `field` is the name of the field that holds it. */
export function findSecrets(text: string, names: SecretNames, mark: Mark, field: string): void {
  let view: View | undefined = withoutColours({ text, mark });
  // A colour code may be all that parts a key from the word before it.
  if (view.text !== text) findShapes(blankColours(text), mark, () => true);
  for (let depth = 0; view; depth++) {
    findAsWritten(view.text, names, view.mark, depth === 0 ? field : "");
    view = depth < DEEPEST_URL ? unescaped(view) : undefined;
  }
}

function findAsWritten(text: string, names: SecretNames, mark: Mark, field: string): void {
  const nameAt = (at: number): string =>
    at === 0 ? field : (NAME_BEFORE.exec(text.slice(Math.max(0, at - 70), at))?.[1] ?? "");
  findShapes(text, mark, (at) => isOpenName(nameAt(at)) || names.treatment(nameAt(at)) === "unmask");
  findPrivateKeys(text, mark);
  findUrlCredentials(text, mark);
  findCommands(text, mark);
  if (!names.mayBeIn(text)) return;
  findColumns(text, names, mark);
  findAlignedColumns(text, names, mark);
  findInserted(text, names, mark);
  findSecretManifests(text, names, mark);
  findAssignments(text, names, mark, field);
}
