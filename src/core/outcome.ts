import type { ContentBlock, InputRequests } from "@modelcontextprotocol/server";
import { type Json, type JsonObject, tryParseJson } from "../lib/json.ts";
import type { Problem } from "./config/code.ts";
import type { Refusal, RefusalCode, RefusalDetail } from "./refusal.ts";

/** How a call ended. Stages pass these to each other, and only `toResult` turns one into text. */
export type Outcome = Reply | Refused;

/** What came of sending a call. */
export type Reply = Done | Failed | NeedsInput | Started;

/**
 * Who may have agreed to a call, each standing in for those before. A token shows only that the caller fetched a
 * preview, and an answer in the client only that the client says it asked. The owner has signed in to the console.
 */
export const CONFIRMERS = ["caller", "person", "owner"] as const;

export type Confirmer = (typeof CONFIRMERS)[number];

/** What an upstream said. */
export interface Content {
  data?: Json;
  text?: string;
  blocks?: ContentBlock[];
  /** A remote tool's `structuredContent`. */
  structured?: Json;
  /** Further text blocks: paging, the action's id, the reminder. */
  notes?: string[];
}

interface Sent extends Content {
  httpStatus?: number;
  /** The write's id in the history. */
  action?: string;
  /** The id of a script's run, once that has written something. */
  run?: string;
  /** This is an earlier call's result, and nothing was sent. */
  repeat?: true;
}

/** `pending` is accepted and not finished. */
export interface Done extends Sent {
  status: "ok" | "pending";
  /** Until redaction: the reply's headers that the model is to see, which then become a note. */
  headers?: JsonObject;
  /** Until redaction: the next page, as the Link header names it. */
  nextLink?: string;
  /** On a script's read: the value of `_next` that gives its next page. */
  next?: string;
  /** On a script's plan: the token that covers its writes. */
  confirm?: string;
  /** On a lookup: `data` as it was before `present`, for guards that must compare like with like. */
  unpresented?: Json;
  /** On a lookup: the upstream's own data, for an undo to seal. It is a function so that it cannot be serialised. */
  unredacted?(): Json | undefined;
  /** Beside `unredacted`: whether a part of that was masked for personal data alone. */
  isOnlyPersonal?(value: Json | undefined): boolean;
}

/** `unknown` is a write that may have happened, and `partial` one of which some did. */
export interface Failed extends Sent {
  status: "failed" | "unknown" | "partial";
  /** `api`: the upstream answered. `transport`: it did not. `tool`: the content already says what went wrong. */
  cause: "api" | "transport" | "tool";
  problem?: Problem;
  /** What the history and the log keep in place of a text that could hold anything. */
  summary?: string;
  requestId?: string;
  /** Seconds. */
  retryAfter?: number;
  /** When a run stopped because a step was refused: why, and the token or the approval that lets it go on. */
  code?: RefusalCode;
  confirm?: string;
  approval?: string;
  /** Set when the caller must get this as a JSON-RPC error and not as a result. */
  protocolError?: { code: number; data?: Json };
}

/** The call cannot go on until the client answers. */
export interface NeedsInput extends Sent {
  status: "input_required";
  requests?: InputRequests;
  /** Comes back as `Round.state`. It travels sealed. */
  state: RoundState;
}

/** An intent that waits to be taken up again. */
export interface OpenIntent {
  id: string;
  /** How many times the intent has been resumed. When two requests give the same count, only one is admitted. */
  round: number;
  confirmedBy?: Confirmer;
}

export interface RoundState {
  /** The confirmation that a yes would grant. */
  confirmation?: string;
  intent?: OpenIntent;
  /** Answers to the upstream's questions, held while the client is asked for a confirmation. */
  responses?: Record<string, unknown>;
  /** Whatever the connector needs to carry on. */
  upstream?: Json;
}

/** The upstream carries on in the background. A write's intent stays open until the task ends. */
export interface Started extends Sent {
  status: "task";
  /** The id that toolweir gave the task, which is the one that the client sees. */
  task: string;
  /** The whole result for a client that speaks a tasks extension. Any other gets the content. */
  taskResult?: JsonObject;
}

export interface Refused extends Content, RefusalDetail {
  status: "refused";
  code: RefusalCode;
  message: string;
}

export function refused({ code, message, detail }: Refusal): Refused {
  return { status: "refused", code, message, ...detail };
}

export function withNotes<T extends Content>(outcome: T, ...notes: (string | undefined)[]): T {
  const added = notes.filter((note) => note !== undefined);
  return added.length === 0 ? outcome : { ...outcome, notes: [...(outcome.notes ?? []), ...added] };
}

export function isDone(outcome: Outcome): outcome is Done {
  return outcome.status === "ok" || outcome.status === "pending";
}

export function isFailed(outcome: Outcome): outcome is Failed {
  return outcome.status === "failed" || outcome.status === "unknown" || outcome.status === "partial";
}

/** The JSON in a result, wherever the upstream put it. */
export function dataOf({ data, structured, text, blocks }: Content): Json | undefined {
  if (data !== undefined) return data;
  if (structured !== undefined) return structured;
  const first = text ?? blocks?.find((block) => block.type === "text")?.text;
  return first === undefined ? undefined : (tryParseJson(first) ?? first);
}

/** Carries an outcome out through a connector's code, from a step that did not succeed. */
export class StepEnded extends Error {
  readonly outcome: Outcome;

  constructor(tool: string, outcome: Outcome) {
    super(`${tool} ended as ${outcome.status}.`);
    this.outcome = outcome;
  }
}
