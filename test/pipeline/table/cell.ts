// What a row and a column are, and how the two make one test.

import type { Via } from "../../../src/pipeline/types.ts";
import type { Seen } from "../../support/upstream.ts";
import type { TestWorker } from "../../support/worker.ts";
import type { Account, World } from "./world.ts";

/** A column: one way for a request to reach an upstream. */
export interface Route {
  via: Via;
  /** The tool whose request is guarded. */
  tool: string;
  connector: "rest" | "remote";
  /** Our own tool that the request is made on behalf of, if there is one. Rules can name it. */
  onBehalfOf?: string;
  /** How the guarded request looks to the upstream: its HTTP method, or its JSON-RPC method. */
  arrivesAs: string;
  /** It is made part way through another call, so it can be sent only once. */
  isInnerCall?: boolean;
  /** Does everything that comes before the guarded request, and gives the function that sends it. */
  begin(cell: Cell): Promise<Send>;
}

export type Send = () => Promise<Answer>;

/** A row: how to give one guard a reason to act, and what must then happen. */
export interface Row {
  /** Added to the request's `body` argument from the start. */
  fields?: object;
  /** Added to the HTTP request that leads to the guarded one. */
  headers?(route: Route): Record<string, string>;
  /** Runs once the route has begun, so the guard is met by the guarded request and not by an earlier one. */
  trip?(cell: Cell, send: Send): unknown;
  check(ending: Ending): void | Promise<void>;
}

export interface Cell {
  worker: TestWorker;
  account: Account;
  route: Route;
  headers: Record<string, string>;
}

/** What the caller was told. */
export interface Answer {
  isError: boolean;
  /** A refusal's code. It is `null` where there is no place for one: a page, or an HTTP or JSON-RPC error. */
  code: string | undefined | null;
  /** All that came back. */
  text: string;
}

export interface Ending extends Cell {
  answer: Answer;
  /** What reached the upstream after the guard was tripped. */
  sent: Seen[];
}

export async function runCell(world: World, row: Row, route: Route): Promise<void> {
  const account = world.openAccount(row.fields);
  const cell = { worker: world.worker, account, route, headers: row.headers?.(route) ?? {} };
  const send = await route.begin(cell);
  await row.trip?.(cell, send);
  const earlier = account.received.length;
  const answer = await send();
  await row.check({ ...cell, answer, sent: account.received.slice(earlier) });
}
