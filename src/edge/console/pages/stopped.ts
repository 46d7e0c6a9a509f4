import type { Scope } from "../../../core/scope.ts";
import { frozenEverywhere } from "../../../state/deployment-freeze.ts";
import { frozenText } from "../../../state/freeze.ts";
import { tenantOf } from "../../../state/tenant-stub.ts";
import { doubtAbout } from "../../freeze.ts";
import { type Html, html } from "../ui/html.ts";
import { notice } from "../ui/parts.ts";
import { baseOf, isOperator } from "./base.ts";

/** Everything that stops a tenant's writes. Each list holds the patterns of the frozen tools. */
interface Stops {
  suspended: boolean;
  owner: string[];
  operator: string[];
  everywhere: string[];
}

/** Asks the tenant and not its snapshot, which may be seconds old, so that a freeze that was just set is shown. */
export async function stopsOf(scope: Scope): Promise<Stops> {
  const [tenant, everywhere] = await Promise.all([tenantOf(scope).overview(), frozenEverywhere(scope.env)]);
  const { owner = [], operator = [] } = tenant?.freezes ?? {};
  return { suspended: tenant?.suspended === true, owner, operator, everywhere };
}

/** One sentence for each stop that is in force. */
function stopSentences(scope: Scope, { suspended, owner, operator, everywhere }: Stops): string[] {
  const sentence = (who: string, frozen: string[], where = ""): string[] =>
    frozen.length > 0 ? [`${who} frozen ${frozenText(frozen)}${where}.`] : [];
  const [theOwner, theOperator] = isOperator(scope) ? ["The owner has", "You have"] : ["You have", "The operator has"];
  return [
    ...(suspended ? ["This tenant is suspended, and all of its requests are refused."] : []),
    ...sentence(theOwner, owner),
    ...sentence(theOperator, operator),
    ...sentence(theOperator, everywhere, ", for every tenant"),
  ];
}

export function stoppedBanner(scope: Scope, stops: Stops): Html | undefined {
  const sentences = stopSentences(scope, stops);
  if (sentences.length === 0) return undefined;
  const doubt = doubtAbout(scope.deployment, [...stops.owner, ...(isOperator(scope) ? stops.operator : [])]);
  return notice(
    "warn",
    html`<strong>${sentences.join(" ")}</strong> ${doubt} <a href="${baseOf(scope)}/freeze">Details</a>`,
  );
}
