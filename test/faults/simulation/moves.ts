// What an agent may do in one turn. Each agent has records of its own, and shares its tenant's payees and caps.

import { setTimeout as sleep } from "node:timers/promises";
import type { Agent, Task } from "./agent.ts";
import { SECRET_PREFIX } from "./oracle.ts";
import { argumentsOf, FIELDS } from "./world.ts";

/** `name` is unique to the agent and its turn. `record` is the agent's. */
type Move = (agent: Agent, name: string, record: string) => Promise<unknown>;

const PAYEES = ["cus_1", "cus_2"];
let serial = 0;

function paymentOf({ luck }: Agent, reference: string) {
  const [payee, amount] = [luck.pick(PAYEES), 1 + luck.below(100)];
  // Some tenants' rules forbid this payee.
  return { payee: amount % 16 === 0 ? "cus_3" : payee, amount, reference };
}

function noteOn(agent: Agent, payee: string, name: string): Task {
  const text = `Note ${name}`;
  return agent.wish("note", argumentsOf(agent.stage.world, "note", { payee, text }), [text], { mark: text });
}

function wishFor(agent: Agent, payment: ReturnType<typeof paymentOf>): Task {
  const { reference } = payment;
  return agent.wish("pay", argumentsOf(agent.stage.world, "pay", payment), [reference], { mark: reference });
}

const pay: Move = async (agent, name) => {
  const { luck, pursue, call } = agent;
  const payment = paymentOf(agent, `Payment ${name}`);
  const task = wishFor(agent, payment);
  const sequel = luck.pick(["none", "none", "twin", "note", "failure", "another", "on purpose"]);
  if (sequel === "twin")
    return Promise.all([call(task), call(task, {})]).then(() => pursue(task, { mayAbandon: false }));
  if ((await pursue(task)).status !== "ok" || sequel === "none") return;
  if (sequel === "on purpose")
    return pursue(Object.assign(task, { asked: 2, key: `more ${name}` }), { mayAbandon: false });
  const between =
    sequel === "another"
      ? wishFor(agent, { ...payment, reference: `Second ${name}` })
      : noteOn(agent, payment.payee, name);
  await call(between, sequel === "failure" ? { before: "refuse" } : {});
  return call(task, {});
};

const payMany: Move = (agent, name) => {
  const items = [1, 2, 3].map((item) => paymentOf(agent, `Batch ${name} item ${item}`));
  const subjects = items.map(({ reference }) => reference);
  return agent.pursue(
    agent.wish("pay_many", argumentsOf(agent.stage.world, "pay_many", { items }), subjects, { mark: `Batch ${name}` }),
  );
};

const run: Move = (agent, name, record) => {
  const { world } = agent.stage;
  if (world.isRemote) return pay(agent, name, record);
  const [payment, text] = [paymentOf(agent, `Run ${name} payment`), `Run ${name} note`];
  const args = {
    pay: argumentsOf(world, "pay", payment),
    note: argumentsOf(world, "note", { payee: payment.payee, text }),
  };
  return agent.pursue(agent.wish("pay_and_note", args, [payment.reference, text], { mark: `Run ${name}` }));
};

/** Its note holds the time and a random number, so only a replay with the same of both makes the same request. */
const script: Move = async (agent, name, record) => {
  const { luck, stage } = agent;
  const [payment, text] = [paymentOf(agent, `Script ${name} payment`), `Script ${name} note`];
  const steps = [
    ["pay", argumentsOf(stage.world, "pay", payment)],
    ["note", argumentsOf(stage.world, "note", { payee: payment.payee, text, stamp: "STAMP" })],
  ].map(([tool, args]) => `tools.${tool}(${JSON.stringify(args).replace('"STAMP"', "stamp")})`);
  const code = `const stamp = Date.now() + " " + Math.random();
    await tools.read(${JSON.stringify(argumentsOf(stage.world, "read", { id: record }))}).catch(() => {});
    ${luck.oneIn(2) ? `return Promise.all([${steps}]);` : `return [${steps.map((step) => `await ${step}`)}];`}`;
  const task = agent.wish("toolweir_run", { code }, [payment.reference, text], { mark: `Script ${name}` });
  if (luck.oneIn(3)) {
    // A plan is a wish for nothing, so the oracle objects to anything that it applies.
    const plan = agent.wish("toolweir_run", { code, plan: true }, []);
    const link = /\/console\/approvals\/\w+/.exec((await agent.call(plan, {})).text)?.[0];
    if (link) await agent.press(link, { decision: "approve" });
    Object.assign(task, { token: plan.token, wasApproved: link !== undefined });
  }
  return agent.pursue(task);
};

const toggle: Move = async (agent, _name, id) => {
  const { world, api } = agent.stage;
  for (let count = 0; count < 3; count++) {
    const tool = api.paused.has(id) ? "resume" : "pause";
    const task = agent.wish(tool, argumentsOf(world, tool, { id }), [id]);
    if ((await agent.pursue(task, { mayAbandon: count === 2 })).status !== "ok") return;
  }
};

function valueFor(field: string): string {
  serial++;
  return field === "api_secret"
    ? `${SECRET_PREFIX}${serial}-0123456789`
    : field === "engine_version"
      ? `${serial}`
      : `Value ${serial}`;
}

/** Gives the record every field again, as its owner might at the API's own dashboard. */
function refill({ stage: { api } }: Agent, id: string): void {
  const { engine_version, ...rest } = Object.fromEntries(FIELDS.map((field) => [field, valueFor(field)]));
  api.records.set(id, { ...rest, engine_version: `${engine_version}.9` });
}

function editOf(agent: Agent, id: string, fields: string[]): Task {
  const values = Object.fromEntries(fields.map((field) => [field, valueFor(field)]));
  return agent.wish("edit", argumentsOf(agent.stage.world, "edit", { id, ...values }), [id]);
}

async function undo(agent: Agent, edit: Task): Promise<unknown> {
  const { stage, luck } = agent;
  const { action } = edit;
  if (action === undefined || agent.appliedFor(edit) !== 1) return;
  const task = agent.wish("toolweir_undo", { action, apply: true }, edit.subjects, {
    mark: action,
    undoes: { wish: edit, action },
  });
  if (!luck.oneIn(3)) return agent.pursue(task, { mayAbandon: false });
  for (let tries = 0; tries < 3 && !task.calls.at(-1)?.text.includes("was undone"); tries++) {
    const told = { call: stage.nextCall(), asked: 1, status: "pressed", text: "" };
    stage.api.fates.set(told.call, agent.chooseFate(task));
    task.calls.push(told);
    const page = `/console/activity/${action}`;
    told.text = /<main.*/s.exec((await agent.press(page, {}, page, told.call))?.html ?? "")?.[0] ?? "";
  }
}

const edit: Move = async (agent, _name, id) => {
  const { luck, stage } = agent;
  refill(agent, id);
  const task = editOf(agent, id, [...new Set([luck.pick(FIELDS), luck.pick(FIELDS)])]);
  await agent.pursue(task, { mayAbandon: false });
  // Someone else sets a field, which may be one that the edit changed, or one that the record never had.
  const field = luck.pick([...FIELDS, "colour"]);
  if (luck.oneIn(2)) stage.api.records.set(id, { ...stage.api.records.get(id), [field]: `${valueFor(field)}.1` });
  return undo(agent, task);
};

/** Two edits of one field each read the record before either is applied. */
const race: Move = async (agent, _name, id) => {
  refill(agent, id);
  const [first, last] = [editOf(agent, id, ["title"]), editOf(agent, id, ["title"])];
  const [arrived, applied] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const hold = () => {
    arrived.resolve();
    return Promise.race([applied.promise, sleep(500)]);
  };
  const calling = agent.call(last, { hold });
  await Promise.race([arrived.promise, calling]);
  await agent.call(first, {}).finally(applied.resolve);
  await calling;
  return undo(agent, agent.luck.pick([first, last, last]));
};

export const MOVES = [pay, pay, pay, payMany, run, script, toggle, edit, edit, race];
