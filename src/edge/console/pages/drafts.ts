// The forms in which an owner writes rules. When one cannot be acted on, what they wrote is shown again and not lost.

import type { Arrival } from "../../http/arrival.ts";
import { forgivenPath } from "../../http/dispatch.ts";
import type { Html } from "../ui/html.ts";
import { connectionsList } from "./connections/page.ts";
import type { PageRequest } from "./frame.ts";
import { draftPage } from "./strategy/page.ts";

interface DraftForm {
  /** The field without which there is no draft. */
  text: string;
  /** The other fields that are kept. None holds a secret, or says what to do. */
  others: string[];
  /** Shows the form with the draft in `request.fields`, and saves nothing. */
  show(request: PageRequest, report: Html, status: number): Promise<Response>;
}

const FORMS: Record<string, DraftForm> = {
  "/console/strategy": { text: "text", others: ["base"], show: draftPage },
  "/console/connections": { text: "strategy", others: ["label"], show: connectionsList },
};

interface Draft {
  fields: URLSearchParams;
  show(request: PageRequest, report: Html, status: number): Promise<Response>;
}

/** The draft among the fields that were sent to this page, if there is one. */
export function draftIn(arrival: Arrival, sent: URLSearchParams | undefined): Draft | undefined {
  const form = FORMS[forgivenPath(arrival).replace(/\/$/, "")];
  if (!form || !sent?.get(form.text)) return undefined;
  const fields = new URLSearchParams([form.text, ...form.others].map((name) => [name, sent.get(name) ?? ""]));
  return { fields, show: (request, report, status) => form.show({ ...request, fields }, report, status) };
}
