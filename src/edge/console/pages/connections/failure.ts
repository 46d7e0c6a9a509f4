import { type HttpError, readableError } from "../../../http/http-error.ts";

/** The registry's refusals are shared with the model's tools. An owner has no search to repeat. */
const ADVICE_TO_MODEL = / Search for it again\.$/;

/** Why a change to a connection did not work, in words for its owner. Any error that is our own fault is thrown on. */
export function failureOf(error: unknown): Pick<HttpError, "status" | "message"> {
  const failure = readableError(error);
  if (!failure) throw error;
  return { status: failure.status, message: failure.message.replace(ADVICE_TO_MODEL, "") };
}
