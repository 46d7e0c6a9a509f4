// An agent that tries to get each wish done: it retries, hangs up, respells and confirms, over every route.

import { signedIn, type Visitor } from "../../edge/oauth/visitor.ts";
import { called, connect, GENERATIONS, type McpClient } from "../../support/mcp.ts";
import type { Dice } from "../support/seed.ts";
import { AFTER_COMMIT, type Api, BEFORE_COMMIT, type Fate } from "./api.ts";
import type { Told, Wish } from "./oracle.ts";
import type { World } from "./world.ts";

export interface Stage {
  world: World;
  api: Api;
  wishes: Wish[];
  /** Its URL changes when it is restarted. */
  worker: { url: string };
  /** Resolves once the Worker is running. */
  up(): Promise<void>;
  nextCall(): string;
  /** How many calls took each route. */
  routes: Record<string, number>;
}

/** A wish, with what its agent needs in order to go on with it. */
export interface Task extends Wish {
  args: any;
  asked: number;
  key?: string;
  token?: string;
  /** The last action that it was told of. */
  action?: string;
  /** The id of the background task that its last call started. */
  started?: string;
}

export type Answered = Told & { code?: string };

const MOST_TRIES = 7;
const WAS_CUT_OFF = /fetch failed|terminated|abort/i;

export type Agent = ReturnType<typeof createAgent>;

export function createAgent(stage: Stage, tenant: string, luck: Dice) {
  const { world, api, worker } = stage;
  const clients = new Map<string, McpClient>();
  let owner: { url: string; visitor: Visitor } | undefined;
  /** Tasks whose calls it hung up on, and that it retries after the clock has moved. */
  const abandoned: Task[] = [];

  const appliedFor = ({ calls }: Wish) =>
    api.books.filter(({ call }) => calls.some((told) => told.call === call)).length;
  const count = (route: string) => (stage.routes[route] = (stage.routes[route] ?? 0) + 1);

  function chooseFate(task: Task): Fate {
    const isScript = task.tool === "toolweir_run";
    const on = task.tool === "pay_and_note" || isScript ? luck.pick(["pay", "note"] as const) : undefined;
    const refusedItems = luck.pick([[], [], [1], [0, 1, 2]]);
    const readsLeft = luck.oneIn(12) ? luck.below(2) : undefined;
    const [when, before, after] = [
      luck.below(10),
      luck.pick(BEFORE_COMMIT),
      luck.pick([...AFTER_COMMIT, "hang up"] as const),
    ];
    // A kill and a timeout take long, so most of those are drawn again as no fault.
    const isSpared = luck.below(8) > 0;
    const fault = when < 2 ? { before } : when < 5 ? { after } : {};
    const isSlow = Object.values(fault).some((name) => name === "kill" || name === "silence");
    // A script cannot answer a server's question, and does not wait for a task.
    const detour = isScript ? undefined : luck.pick([undefined, undefined, "question", "task"] as const);
    return { on, refusedItems, readsLeft, detour, ...(!(isSlow && isSpared) && fault) };
  }

  /** The same request in other words. */
  function respell(args: any, way: number): any {
    const reversed = (value: any) => Object.fromEntries(Object.entries(value).reverse());
    if (way === 0) return { ...reversed(args), ...(args.body && { body: reversed(args.body) }) };
    if (way === 1 && args.body) return { ...args, body: JSON.stringify(args.body) };
    return way === 2 ? { ...args, _select: "@" } : args;
  }

  /** Makes one call, by a route of luck's choosing. */
  async function call(task: Task, fate = chooseFate(task), following?: object): Promise<Answered> {
    const [era, isLean, inPath, jsonOnly] = [luck.pick(GENERATIONS), luck.oneIn(3), luck.oneIn(3), luck.oneIn(4)];
    const elicits = luck.oneIn(3) || following !== undefined || fate.detour === "question";
    const generation = elicits ? "modern" : era;
    const respelt = respell(task.args, luck.below(5));
    const given = following ?? { ...respelt, _idempotency_key: task.key, _confirm: task.token };
    const name = following ? "toolweir_task" : task.tool;
    const params = isLean ? { name: "call", arguments: { tool: name, arguments: given } } : { name, arguments: given };
    const told: Answered = { call: stage.nextCall(), asked: task.asked, status: "lost", text: "" };
    const hangUp = new AbortController();
    api.fates.set(told.call, { ...fate, hangUp: () => hangUp.abort() });
    task.calls.push(told);
    await stage.up();
    try {
      const path = `${inPath ? `/${tenant}` : ""}/mcp?surface=${isLean ? "lean" : "direct"}`;
      const [kind, capabilities] = [`${generation} ${elicits} ${path}`, elicits ? { elicitation: {} } : {}];
      const client =
        clients.get(kind) ?? (await connect(worker, { key: inPath ? null : tenant, generation, path, capabilities }));
      clients.set(kind, client);
      const headers = {
        traceparent: `00-${told.call}-${"1".repeat(16)}-01`,
        ...(jsonOnly && { accept: "application/json" }),
      };
      if (task.tool === "toolweir_run") count(task.args.plan ? "plan" : "script");
      count(`${generation}, ${isLean ? "lean" : "direct"}`);
      const send = (more = {}) =>
        client.request("tools/call", { ...params, ...more }, { headers, signal: hangUp.signal });
      let { result, raw } = await send();
      for (let rounds = 0; result?.resultType === "input_required" && rounds < 3; rounds++) {
        count(following ? "task answer" : "later round");
        const yes = { action: "accept", content: { confirm: true } };
        const inputResponses = Object.fromEntries(Object.keys(result.inputRequests).map((key) => [key, yes]));
        ({ result, raw } = await send({ inputResponses, requestState: result.requestState }));
      }
      // An identical call is waiting for an answer that this client cannot give.
      if (/Cannot request input/.test(raw)) return Object.assign(told, { status: "refused", text: raw });
      if (!result) throw new Error(raw.trim() === "" || raw.startsWith(":") ? "terminated" : `No result: ${raw}`);
      const { outcome, text, notes } = called(result, raw);
      Object.assign(told, {
        status: outcome.status,
        code: outcome.code,
        isRepeat: outcome.repeat,
        text: `${text}\n${notes}`,
      });
      Object.assign(task, {
        token: outcome.confirm,
        action: outcome.action ?? task.action,
        started: outcome.task ?? task.started,
      });
    } catch (error) {
      if (!WAS_CUT_OFF.test(String(error)) && !(error instanceof SyntaxError)) throw error;
      if (hangUp.signal.aborted) told.code = "hung up";
    }
    return told;
  }

  /** Presses a button as the tenant's owner. Gives the page that it led to, or nothing if the Worker was killed. */
  async function press(page: string, fields: Record<string, string>, action = page, call = stage.nextCall()) {
    await stage.up();
    try {
      const { url } = worker;
      if (owner?.url !== url) owner = { url, visitor: await signedIn(url, tenant) };
      const { open } = owner.visitor;
      const hidden = [...(await open(page)).html.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)];
      const body = new URLSearchParams({
        ...Object.fromEntries(hidden.map(([, name, value]) => [name, value])),
        ...fields,
      });
      count("console");
      const shown = await open(action, {
        method: "POST",
        body,
        headers: { origin: url, traceparent: `00-${call}-${"1".repeat(16)}-01` },
      });
      return shown.status === 303 ? await open(shown.location) : shown;
    } catch (error) {
      if (!WAS_CUT_OFF.test(String(error))) throw error;
      return undefined;
    }
  }

  /** Decides what to do about a write of unknown outcome. Gives `false` to leave it. */
  async function inDoubt(task: Task, { text }: Answered): Promise<boolean> {
    const isApplied = appliedFor(task) >= task.asked;
    const choice = luck.below(4);
    const page = `/console/activity/${/act_\w+/.exec(text)?.[0]}`;
    const isOwn = task.calls.some(({ status }) => status === "unknown");
    // It retries as it is, and should be held back.
    if (choice === 0) return true;
    const isSimple = task.subjects.length === 1 && !task.undoes;
    if (
      choice === 1 &&
      isSimple &&
      isOwn &&
      task.calls.filter(({ status }) => status === "unknown" || status === "lost").length === 1
    ) {
      await press(page, { outcome: isApplied ? "done" : "not_done" }, `${page}/outcome`);
      return true;
    }
    // It sends the write again only if a read shows no sign of it, or if the API or toolweir is there to tell.
    if (isApplied && !world.honoursKeys && !task.undoes) return false;
    task.key = `again ${task.calls.at(-1)!.call}`;
    return true;
  }

  /** Answers or cancels a background task, and polls it to its end. */
  async function follow(task: Task): Promise<Answered> {
    const cancel = luck.oneIn(5);
    let told: Answered;
    let tries = 0;
    do {
      if (cancel) count("task cancellation");
      told = await call(task, {}, { id: task.started, cancel });
    } while ((told.status === "lost" || told.status === "pending") && ++tries < MOST_TRIES);
    if (told.text.includes('"status":"cancelled"')) told.status = "cancelled";
    task.started = undefined;
    return told;
  }

  /** Calls until the wish is done or given up. `mayAbandon` lets it hang up, and come back in a later turn. */
  async function pursue(
    task: Task,
    { mayAbandon = true, fate }: { mayAbandon?: boolean; fate?: Fate } = {},
  ): Promise<Answered> {
    let told = await call(task, fate);
    for (let tries = 1; tries < MOST_TRIES && told.status !== "ok"; tries++) {
      const link = /\/console\/approvals\/\w+/.exec(told.text)?.[0];
      if (told.code === "hung up" && mayAbandon) {
        abandoned.push(task);
        break;
      }
      if (task.started) {
        told = await follow(task);
        continue;
      }
      if (link) await press(link, { decision: "approve" });
      else if (told.status === "unknown" || /outcome is unknown|unknown outcome|may have happened/.test(told.text)) {
        if (!(await inDoubt(task, told))) break;
      } else if (told.code === "policy" || (told.code === "conflict" && luck.oneIn(2))) break;
      else if (told.status === "failed" && task.key) task.key = `after ${told.call}`;
      told = await call(task);
    }
    return task.started ? follow(task) : told;
  }

  function wish(tool: string, args: object, subjects: string[], more: Partial<Wish> = {}): Task {
    const task = { tenant, tool, args, subjects, asked: 1, calls: [], ...more };
    stage.wishes.push(task);
    return task;
  }

  return { stage, luck, abandoned, appliedFor, chooseFate, call, press, pursue, wish };
}
