// The table's columns. To add one, add an entry to `ROUTES`: every row then runs against it.

import { expect } from "vitest";
import { tenantOfKey } from "../../../src/state/tenant-id.ts";
import { visitor } from "../../edge/console/visitor.ts";
import { type ConnectOptions, called, connect, LEGACY, type McpClient, messagesOf } from "../../support/mcp.ts";
import { gate } from "../../support/shop.ts";
import { ADMIN_TOKEN } from "../../support/worker.ts";
import type { Answer, Cell, Route, Send } from "./cell.ts";
import { TASKS } from "./world.ts";

const UPDATE = { tool: "update_item", connector: "rest", arrivesAs: "PATCH" } as const;
const UNDO = { ...UPDATE, via: "undo", onBehalfOf: "toolweir_undo" } as const;
const TASK = { via: "task", tool: "start_task", connector: "remote", onBehalfOf: "toolweir_task" } as const;

const CAN_ANSWER = { capabilities: { elicitation: {} } };
const ANSWERS = { inputResponses: { go: { action: "accept", content: {} } } };

export const ROUTES = {
  direct: {
    ...UPDATE,
    via: "direct",
    async begin(cell) {
      const client = await clientOf(cell);
      return () => callTool(cell, client, "update_item", argumentsOf(cell));
    },
  },

  lean: {
    ...UPDATE,
    via: "lean",
    async begin(cell) {
      const client = await clientOf(cell, { headers: { "x-mcp-surface": "lean" } });
      return () => callTool(cell, client, "call", { tool: "update_item", arguments: argumentsOf(cell) });
    },
  },

  "older session": {
    ...UPDATE,
    via: "direct",
    async begin(cell) {
      const client = await clientOf(cell, { generation: "legacy" });
      return () => callTool(cell, client, "update_item", argumentsOf(cell));
    },
  },

  "older sessionless": {
    ...UPDATE,
    via: "direct",
    async begin(cell) {
      // `post` adds nothing to a message, so this is an older request that no handshake came before.
      const client = await clientOf(cell, { headers: { "mcp-protocol-version": LEGACY } });
      return async () => {
        const params = { name: "update_item", arguments: argumentsOf(cell) };
        return answerOf(await client.post({ id: 1, method: "tools/call", params }, { headers: cell.headers }));
      };
    },
  },

  step: { ...UPDATE, via: "step", isInnerCall: true, begin: (cell) => holdAtPlan(cell, "apply_plan") },

  script: {
    ...UPDATE,
    via: "script",
    onBehalfOf: "toolweir_run",
    isInnerCall: true,
    begin(cell) {
      const code = `const id = "${cell.account.id}"; return tools.update_item({ id, body: await tools.get_plan({ id }) });`;
      return holdAtPlan(cell, "toolweir_run", { code });
    },
  },

  "later round": {
    via: "direct",
    tool: "ask_first",
    connector: "remote",
    arrivesAs: "tools/call",
    async begin(cell) {
      const client = await clientOf(cell, CAN_ANSWER);
      const answers = await answersTo(client, "ask_first", argumentsOf(cell));
      return () => callTool(cell, client, "ask_first", argumentsOf(cell), answers);
    },
  },

  "tasks/update": { ...TASK, arrivesAs: "tasks/update", begin: (cell) => taskMethod(cell, "tasks/update", ANSWERS) },

  "tasks/cancel": { ...TASK, arrivesAs: "tasks/cancel", begin: (cell) => taskMethod(cell, "tasks/cancel") },

  "toolweir_task answering": {
    ...TASK,
    arrivesAs: "tasks/update",
    async begin(cell) {
      const client = await clientOf(cell, CAN_ANSWER);
      const id = (await client.call("start_task", argumentsOf(cell))).outcome.task;
      const answers = await answersTo(client, "toolweir_task", { id });
      return () => callTool(cell, client, "toolweir_task", { id }, answers);
    },
  },

  "toolweir_task cancelling": {
    ...TASK,
    arrivesAs: "tasks/cancel",
    async begin(cell) {
      const client = await clientOf(cell);
      const id = (await client.call("start_task", argumentsOf(cell))).outcome.task;
      return () => callTool(cell, client, "toolweir_task", { id, cancel: true });
    },
  },

  undo: {
    ...UNDO,
    async begin(cell) {
      const [client, action] = [await clientOf(cell), await actionToUndo(cell)];
      return () => callTool(cell, client, "toolweir_undo", { action, apply: true });
    },
  },

  "another key's undo": {
    ...UNDO,
    async begin(cell) {
      const action = await actionToUndo(cell);
      const client = await clientOf(cell, { key: await agentKey(cell) });
      return () => callTool(cell, client, "toolweir_undo", { action, apply: true });
    },
  },

  console: {
    ...UNDO,
    async begin(cell) {
      const owner = visitor(cell.worker, cell.headers);
      const page = await owner.signIn(cell.account.key, `/console/activity/${await actionToUndo(cell)}`);
      return async () => {
        const { status, text } = await owner.submit(page);
        return { isError: status !== 200, code: null, text };
      };
    },
  },

  lookup: {
    via: "lookup",
    tool: "quote_item",
    connector: "rest",
    arrivesAs: "POST",
    isInnerCall: true,
    begin: (cell) => holdAtPlan(cell, "check_plan"),
  },
} satisfies Record<string, Route>;

export function clientOf({ worker, account }: Cell, options: ConnectOptions = {}): Promise<McpClient> {
  return connect(worker, { key: account.key, ...options });
}

export function argumentsOf({ account: { id, body } }: Cell) {
  return { id, body };
}

async function callTool({ headers }: Cell, client: McpClient, name: string, args: object, more: object = {}) {
  return answerOf(await client.send("tools/call", { name, arguments: args, ...more }, { headers }));
}

async function answerOf(response: Response): Promise<Answer> {
  const text = await response.text();
  const result = response.ok ? messagesOf(text).at(-1).result : undefined;
  if (!result) return { isError: true, code: null, text };
  // A client that can elicit is asked to confirm, where any other is refused with a token.
  if (result.inputRequests?.confirm) return { isError: true, code: "confirmation_required", text };
  const { isError, outcome } = called(result);
  return { isError, code: outcome.code, text };
}

/** Starts a code tool or a script, and keeps it waiting for its plan. The tool is then past its own guards, and its next call is not. */
async function holdAtPlan(cell: Cell, tool: string, args: object = { id: cell.account.id }): Promise<Send> {
  const plan = gate();
  cell.account.onPlan = plan.pass;
  const answer = callTool(cell, await clientOf(cell), tool, args);
  expect(await Promise.race([plan.arrived, answer]), `${tool} ended before it read its plan`).toBeUndefined();
  return () => {
    plan.open();
    return answer;
  };
}

/** Makes the first round of a call, and gives the parameters that the second adds. */
async function answersTo(client: McpClient, tool: string, args: object): Promise<object> {
  const { result } = await client.call(tool, args);
  expect(result).toHaveProperty("inputRequests.go");
  return { ...ANSWERS, requestState: result.requestState };
}

/** Parks a write as a task that waits for input, for a client that has the tasks extension. */
async function taskMethod(cell: Cell, method: string, params: object = {}): Promise<Send> {
  const client = await clientOf(cell, { capabilities: { ...TASKS, ...CAN_ANSWER.capabilities } });
  const { taskId } = (await client.call("start_task", argumentsOf(cell))).result;
  return async () => {
    const answer = await answerOf(await client.send(method, { taskId, ...params }, { headers: cell.headers }));
    // These methods only acknowledge. What the upstream has to say comes with the task.
    return answer.isError ? answer : answerOf(await client.send("tasks/get", { taskId }));
  };
}

async function agentKey({ worker, account }: Cell): Promise<string> {
  const response = await fetch(`${worker.url}/admin/v1/tenants/${await tenantOfKey(account.key)}/keys`, {
    method: "POST",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
    body: JSON.stringify({ role: "agent" }),
  });
  return ((await response.json()) as any).key;
}

/** Makes a write whose reversal is the guarded request. */
async function actionToUndo(cell: Cell): Promise<string> {
  const { outcome } = await (await clientOf(cell)).call("save_draft", { id: cell.account.id });
  expect(outcome.status).toBe("ok");
  return outcome.action!;
}
