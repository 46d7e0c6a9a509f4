import { findPrivateKeys } from "./armour.ts";
import { findAssignments } from "./assignments.ts";
import type { Mark } from "./cover.ts";
import { isOpenName, type SecretNames } from "./names.ts";
import { findShapes } from "./shapes.ts";
import { findColumns } from "./table.ts";
import { findUrlCredentials } from "./urls.ts";

/** No name with a value is shorter. */
const SHORTEST = 5;
const NAME_BEFORE = /([\w-]{1,64})["']?[=:] ?["']?$/;

/** Finds the secrets in text of any format, by shape and by name. `field` is the name of the field that holds it. */
export function findSecrets(text: string, names: SecretNames, mark: Mark, field: string): void {
  if (text.length < SHORTEST) return;
  const nameAt = (at: number): string =>
    at === 0 ? field : (NAME_BEFORE.exec(text.slice(Math.max(0, at - 70), at))?.[1] ?? "");
  findShapes(text, mark, (at) => isOpenName(nameAt(at)) || names.treatment(nameAt(at)) === "unmask");
  findPrivateKeys(text, mark);
  findUrlCredentials(text, mark);
  names.stems.lastIndex = 0;
  if (!names.stems.test(text)) return;
  findColumns(text, names, mark);
  findAssignments(text, names, mark);
}
