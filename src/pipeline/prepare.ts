import { heldSecrets } from "../connectors/credential.ts";
import { Intake } from "../core/intake.ts";
import { type JsonObject, sameJson } from "../lib/json.ts";
import { scalarsIn } from "../lib/strings.ts";
import { canonicalArguments, splitControls } from "./arguments.ts";
import { lookupContext } from "./context.ts";
import type { Described } from "./entry.ts";
import { openNext } from "./next-page.ts";
import { CallRedaction } from "./redaction.ts";
import { prepareRun } from "./runs/run.ts";
import { Shares } from "./runs/shares.ts";
import type { Call, CallRequest, Consent, OpenedRequest, Reenter } from "./types.ts";

/** Works out exactly what a call would send. Throws a `Refusal` when it cannot. */
export async function prepareCall(request: CallRequest, reenter: Reenter): Promise<Call> {
  const { scope, tool, steers } = request;
  const [own, controls] = splitControls(request);
  const { given, page } = await openNext(request, own);
  const consent = request.consent ?? consentOf(request, controls.confirm);
  const run = tool.code?.run;
  const shares = run && new Shares();
  const opened: OpenedRequest = { ...request, controls, consent, reenter, shares, startedAt: Date.now() };
  // A task's arguments were made canonical when it was started.
  const canonical = steers ? { args: given, doubled: [] } : await canonicalArguments(request, given);
  const { args } = canonical;
  const draft = { scope, tool, args, page, context: () => lookupContext(opened, args), ...controls };
  const prepared = steers?.prepared ?? (run ? prepareRun(opened, args, run) : await tool.connector.prepare(draft));
  const judged = prepared.guarded ?? args;
  const unseen = unseenIn(request);
  const shown = unseen ? { args: unseen.shown } : { args: judged, isValid: true };
  const redaction = new CallRedaction({ scope, tool, ...shown, secrets: prepared.secrets, unseen: unseen?.values });
  return {
    ...opened,
    ...canonical,
    given,
    judged,
    prepared,
    redaction,
    intake: new Intake(scope),
    watched: new Set(),
  };
}

export function consentOf({ scope }: Pick<CallRequest, "scope">, token: string | undefined): Consent {
  return { token: scope.client?.round?.state.confirmation ?? token, isUsed: false, reads: new Set() };
}

/** A call that was refused early has not met its credential, which may still have been pasted into its arguments. */
export async function unprepared(request: CallRequest): Promise<Described> {
  const { scope, tool } = request;
  const unseen = unseenIn(request);
  const args = unseen?.shown ?? request.arguments;
  const secrets = await heldSecrets(scope, tool.connector);
  return {
    ...request,
    redaction: new CallRedaction({ scope, tool, args, secrets, unseen: unseen?.values }),
  };
}

/** The values that an undo sends and that its caller may not see, if there are any. */
function unseenIn({
  arguments: all,
  shownArguments: shown,
}: CallRequest): { shown: JsonObject; values: string[] } | undefined {
  if (!shown) return undefined;
  const { _idempotency_key, ...args } = all;
  if (sameJson(args, shown)) return undefined;
  const seen = new Set(scalarsIn(shown).map(([text]) => text));
  return { shown, values: scalarsIn(args).flatMap(([text]) => (seen.has(text) ? [] : text)) };
}
