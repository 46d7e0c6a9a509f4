// A draft on its way from the sign-in form back to its page. The URL only says that there is one.

import { MINUTE } from "../../../lib/time.ts";
import { RecordSet } from "../../../state/record-set.ts";
import type { Owner } from "./session.ts";

const DRAFT_PARAMETER = "draft";
const DRAFT_LIFE = 10 * MINUTE;

const drafts = new RecordSet<null, string>("console_session");

type Session = Pick<Owner, "scope" | "session">;

/** Keeps a draft, written as a form's body is, for the page at `address`. Gives the address that will show it. */
export async function keepDraft({ scope, session }: Session, address: URL, draft: string): Promise<string> {
  await drafts.put(scope, idOf(session), { meta: null, secret: draft, expiresAt: Date.now() + DRAFT_LIFE });
  const query = new URLSearchParams(address.search);
  query.set(DRAFT_PARAMETER, "kept");
  return `${address.pathname}?${query}`;
}

/** The draft that this session was signed in with, if the address asks for it. */
export async function keptDraft({ arrival, scope, session }: Owner): Promise<URLSearchParams | undefined> {
  if (!arrival.url.searchParams.has(DRAFT_PARAMETER)) return undefined;
  const draft = await (await drafts.get(scope, idOf(session)))?.open();
  return draft === undefined ? undefined : new URLSearchParams(draft);
}

function idOf(session: string): string {
  return `${session}:draft`;
}
