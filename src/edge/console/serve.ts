import type { Arrival } from "../http/arrival.ts";
import { forgivenPath, type Handler, match, methodsAt, type Routed, type RouteTable } from "../http/dispatch.ts";
import { HttpError, wrongMethod } from "../http/http-error.ts";
import { draftIn } from "./pages/drafts.ts";
import type { PageRequest } from "./pages/frame.ts";
import { unverifiedPage } from "./pages/unverified.ts";
import { answerOnce } from "./session/answer-once.ts";
import { checkSameOrigin, expiredForm, hasToken, readUncheckedForm } from "./session/forms.ts";
import { keptDraft } from "./session/kept-draft.ts";
import { signedInOwner } from "./session/session.ts";
import { signInWithDraft, toSignIn } from "./session/sign-in.ts";
import { isStop } from "./session/stops.ts";
import { errorPage } from "./ui/page.ts";
import { notice } from "./ui/parts.ts";

/** What is said above a draft that is shown again. */
const UNSAVED = {
  restored: notice("warn", "Not saved yet. This is the draft that you were writing: check it, and send it again."),
  expired: notice("warn", "Not saved: the page came from an earlier sign-in. Check your draft, and send it again."),
  unverified: notice(
    "bad",
    "Not saved: your key cannot be checked at the moment. Your draft is below, to send again later.",
  ),
};

/** Serves the console's routes, and shows any error as a page. */
export function serveConsole(pages: RouteTable): Handler {
  return ({ arrival }) => servePage(pages, arrival).catch((error: unknown) => errorPage(arrival, error));
}

async function servePage(pages: RouteTable, arrival: Arrival): Promise<Response> {
  const method = arrival.request.method === "HEAD" ? "GET" : arrival.request.method;
  if (method !== "GET" && method !== "POST") throw wrongMethod(["GET", "POST"]);
  if (method === "POST") checkSameOrigin(arrival);
  const path = forgivenPath(arrival);
  const response = await match(pages, { arrival }, path, method);
  if (response) return response;
  if (methodsAt(pages, path).includes("GET")) throw new HttpError(405, "This page takes no form.", { allow: "GET" });
  throw new HttpError(404, "There is no such page.");
}

interface PageOptions {
  /** The page streams its answer to a form, which then cannot be kept for a second submission. It must be idempotent. */
  streams?: boolean;
  /** The page changes something although it is a GET, as an OAuth callback does. */
  changesOnGet?: boolean;
}

/**
 * The handler of a page that runs only for a signed-in owner. A POST must pass the CSRF check, and runs once however
 * often its form is submitted. While the owner's key cannot be checked, they may only look and stop.
 */
export function forOwner(
  page: (request: PageRequest) => Response | Promise<Response>,
  { streams = false, changesOnGet = false }: PageOptions = {},
): (routed: Routed) => Promise<Response> {
  return async ({ arrival, params }) => {
    const isPost = arrival.request.method === "POST";
    const fields = isPost ? await readUncheckedForm(arrival) : arrival.url.searchParams;
    const needsCheck = isPost ? !isStop(arrival, fields) : changesOnGet;
    const owner = await signedInOwner(arrival, { needsCheck });
    const draft = isPost ? draftIn(arrival, fields) : undefined;
    if (!owner) return draft ? signInWithDraft(arrival, draft.fields) : toSignIn(arrival);
    const request = { ...owner, id: params.id ?? "", fields };
    if (isPost && !(await hasToken(fields, owner.token))) {
      if (!draft) throw expiredForm();
      return draft.show(request, UNSAVED.expired, 403);
    }
    if (needsCheck && owner.isUnverified)
      return draft?.show(request, UNSAVED.unverified, 503) ?? unverifiedPage(request);
    if (!isPost) return draftIn(arrival, await keptDraft(owner))?.show(request, UNSAVED.restored, 200) ?? page(request);
    return streams ? page(request) : answerOnce(request, async () => page(request));
  };
}
