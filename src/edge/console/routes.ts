import type { Arrival } from "../http/arrival.ts";
import { HttpError, wrongMethod } from "../http/http-error.ts";
import { attemptPage, undoAction } from "./pages/activity/detail.ts";
import { activityPage, exportActivity } from "./pages/activity/list.ts";
import { approvalPage, approvalsPage, decide } from "./pages/approvals.ts";
import { changeConnections, connectionsPage } from "./pages/connections/page.ts";
import type { PageRequest } from "./pages/frame.ts";
import { reveal, secretPage, secretsPage } from "./pages/secrets.ts";
import { save, strategyPage } from "./pages/strategy.ts";
import { checkSameOrigin, readForm } from "./session/forms.ts";
import { endSession, signedInOwner } from "./session/session.ts";
import { SIGN_IN, signIn, signInPage, toSignIn } from "./session/sign-in.ts";
import { redirect } from "./ui/responses.ts";

type Handler = (request: PageRequest) => Response | Promise<Response>;

/** By the path under /console. No GET changes anything. */
const PAGES = new Map<string, { GET: Handler; POST?: Handler }>([
  ["", { GET: activityPage }],
  ["activity", { GET: activityPage }],
  ["activity.jsonl", { GET: exportActivity }],
  ["activity/:id", { GET: attemptPage, POST: undoAction }],
  ["approvals", { GET: approvalsPage }],
  ["approvals/:id", { GET: approvalPage, POST: decide }],
  ["secrets", { GET: secretsPage }],
  ["secrets/:id", { GET: secretPage, POST: reveal }],
  ["strategy", { GET: strategyPage, POST: save }],
  ["connections", { GET: connectionsPage, POST: changeConnections }],
]);

/** A handler runs only for a signed-in owner, and a POST's only once its form has passed the CSRF check. */
export async function routeConsole(arrival: Arrival): Promise<Response> {
  const { request, url } = arrival;
  const method = request.method === "HEAD" ? "GET" : request.method;
  if (method !== "GET" && method !== "POST") throw wrongMethod(["GET", "POST"]);
  if (method === "POST") checkSameOrigin(arrival);
  const [, section = "", id, ...deeper] = url.pathname.split("/").filter((segment) => segment !== "");
  if (section === "sign-in" && id === undefined) return method === "GET" ? signInPage(arrival) : signIn(arrival);
  if (section === "sign-out" && method === "POST") return redirect(SIGN_IN, [await endSession(arrival)]);

  const handlers = deeper.length > 0 ? undefined : PAGES.get(id === undefined ? section : `${section}/:id`);
  if (!handlers) throw new HttpError(404, "There is no such page.");
  const handler = handlers[method];
  if (!handler) throw new HttpError(405, "This page takes no form.", { allow: "GET" });
  const owner = await signedInOwner(arrival);
  if (!owner) return toSignIn(arrival);
  const fields = method === "POST" ? await readForm(arrival, owner.token) : url.searchParams;
  return handler({ ...owner, id: id ?? "", fields });
}
