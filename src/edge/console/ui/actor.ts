import { type Actor, nameOf, OPERATOR } from "../../../core/actor.ts";
import { type Html, html } from "./html.ts";
import { code, visible } from "./parts.ts";

/** Who acted. The id is always shown, because two keys may share a label and an app chooses its own name. */
export function actorName(actor: Actor): Html {
  const { key } = actor;
  if (key === OPERATOR) return html`the operator`;
  const name = nameOf(actor);
  return html`${name === undefined ? "key" : visible(name)} ${code(key)}`;
}
