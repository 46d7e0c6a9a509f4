import { html } from "../ui/html.ts";
import { heading } from "../ui/parts.ts";
import { framed, type PageRequest } from "./frame.ts";

/** The answer to a change that is not a stop, while the owner's key cannot be checked. */
export function unverifiedPage(request: PageRequest): Promise<Response> {
  const title = "Nothing was changed";
  const body = html`${heading(title, "Your key cannot be checked at the moment, because the API is not answering as it should.")}
    <div class="card">
      <p>Until it can be, you can look at everything and stop an agent: freeze writes, revoke a key or an app, remove a
        credential, or decline a request. Anything else has to wait.</p>
      <div class="row"><a class="button" href="/console">Activity</a><a class="button" href="/console/connections">Connections</a></div>
    </div>`;
  return framed(request, { section: "Activity", title, body, status: 503, width: "medium" });
}
