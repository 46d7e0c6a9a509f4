import type { Arrival } from "../http/arrival.ts";
import { forgivenPath, type Handler, match, methodsAt, type RouteTable } from "../http/dispatch.ts";
import { HttpError, wrongMethod } from "../http/http-error.ts";
import type { PageRequest } from "./pages/frame.ts";
import { checkSameOrigin, readForm } from "./session/forms.ts";
import { signedInOwner } from "./session/session.ts";
import { toSignIn } from "./session/sign-in.ts";
import { errorPage } from "./ui/page.ts";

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

/** The handler of a page that runs only for a signed-in owner, and for a POST only once its form passes the CSRF check. */
export function forOwner(page: (request: PageRequest) => Response | Promise<Response>): Handler {
  return async ({ arrival, params }) => {
    const owner = await signedInOwner(arrival);
    if (!owner) return toSignIn(arrival);
    const fields = arrival.request.method === "POST" ? await readForm(arrival, owner.token) : arrival.url.searchParams;
    return page({ ...owner, id: params.id ?? "", fields });
  };
}
