// Counts the calls and tokens that each task takes on real Gitea: with every tool listed, on the lean surface, and as a script.

import { startGitea } from "../../test/e2e/gitea-server.ts";
import { tokensOf } from "../../test/mcp/lean/support.ts";
import { type Called, connect, type McpClient } from "../../test/support/mcp.ts";
import { startWorker } from "../../test/support/worker.ts";
import { type Repository, seed } from "./repository.ts";
import { TASKS, type Task } from "./tasks.ts";

export const WAYS = ["direct", "lean", "script"] as const;
type Way = (typeof WAYS)[number];

export type Use = Record<Way, { calls: number; tokens: number }>;

export interface TaskFigures {
  /** The tool list and the instructions, which a conversation pays for once. */
  opening: Use;
  tasks: ({ name: string; records: number } & Use)[];
}

/** What a person needs of a plan in order to agree to it, which is what each preview gives on the other surfaces. */
const PLAN_SELECT = "writes[].request";
/** Every field that a program reads. A page of whole records would be cut to the limit on a result. */
const FIELDS = "[].{id: id, number: number, title: title, body: body, due_date: due_date, issue_url: issue_url}";
const AsyncFunction = (async () => {}).constructor as new (...source: string[]) => (tools: object) => Promise<unknown>;

/** A model's side of one task. It counts each call's name and arguments, and all the text of each result. */
class Conversation {
  calls = 0;
  tokens = 0;
  readonly #client: McpClient;
  readonly #way: Way;

  constructor(client: McpClient, way: Way) {
    this.#client = client;
    this.#way = way;
  }

  async send(name: string, args: object): Promise<Called> {
    const result = await this.#client.call(name, args);
    this.calls++;
    this.tokens += tokensOf(`${name}${JSON.stringify(args)}`) + tokensOf(`${result.text}\n${result.notes}`);
    return result;
  }

  use(tool: string, args: object): Promise<Called> {
    return this.send(...this.#asCall(tool, args));
  }

  async uncounted(tool: string, args: object): Promise<unknown> {
    return dataOf(await this.#client.call(...this.#asCall(tool, { ...args, _select: FIELDS })));
  }

  #asCall(tool: string, args: object): [string, object] {
    return this.#way === "direct" ? [tool, args] : ["call", { tool, arguments: args }];
  }

  async find({ searches, lookups }: Task): Promise<void> {
    for (const [tool, query] of Object.entries(searches)) {
      const { text } = await this.send("search", { query });
      if (!text.split("\n").some((line) => line.startsWith(`${tool}(`)))
        throw new Error(`"${query}" did not find ${tool}.`);
    }
    for (const query of lookups) await this.send("search", { query });
  }
}

function dataOf(result: Called): unknown {
  if (result.isError) throw new Error(`${result.text}\n${result.notes}`);
  return result.data;
}

/** The task's program runs here, as the model's own reasoning would, and each of its steps is a call. */
function stepByStep(conversation: Conversation, task: Task, code: string): Promise<unknown> {
  const step = (tool: string) => async (given: object) => {
    const args = tool.startsWith("delete_") ? given : { ...given, _select: task.selects?.[tool] ?? "id" };
    const first = await conversation.use(tool, args);
    // The model is charged only for what it selects. The program was written for whole records, so it gets those for free.
    if (/^(?:list|get)_/.test(tool)) return dataOf(first) && conversation.uncounted(tool, given);
    const { confirm } = first.outcome;
    return dataOf(confirm ? await conversation.use(tool, { ...args, _confirm: confirm }) : first);
  };
  return new AsyncFunction("tools", code)(new Proxy({}, { get: (_tools, tool) => step(String(tool)) }));
}

/** A search marks a destructive tool, and a script that uses one is planned first. */
async function asScript(conversation: Conversation, code: string): Promise<unknown> {
  const plan =
    code.includes("tools.delete_") &&
    (await conversation.use("toolweir_run", { code, plan: true, _select: PLAN_SELECT }));
  return dataOf(await conversation.use("toolweir_run", { code, ...(plan && { _confirm: plan.outcome.confirm }) }));
}

async function attempt(
  client: McpClient,
  way: Way,
  task: Task,
  repository: Repository,
  owner: string,
): Promise<Use[Way]> {
  const conversation = new Conversation(client, way);
  const code = task.code.replaceAll("AT", `{ owner: "${owner}", repo: "${repository.name}" }`);
  if (way !== "direct") await conversation.find(task);
  const result = await (way === "script" ? asScript(conversation, code) : stepByStep(conversation, task, code));
  await task.check(repository, result);
  return { calls: conversation.calls, tokens: conversation.tokens };
}

export async function measureTasks(): Promise<TaskFigures> {
  const gitea = await startGitea();
  const connector = { id: "gitea", openapi: gitea.description, names: "short" as const, baseUrl: gitea.api };
  const config = { scripts: true, limits: { callsPerMinute: 100_000 }, connectors: [connector] };
  const worker = await startWorker({ config }).catch((error) => gitea.close().then(() => Promise.reject(error)));
  const figures = { opening: {}, tasks: TASKS.map(({ name, records }) => ({ name, records })) } as TaskFigures;
  try {
    const [user] = gitea.users;
    for (const [index, way] of WAYS.entries()) {
      const headers = { "x-mcp-surface": way === "direct" ? "direct" : "lean" };
      const client = await connect(worker, { key: user.token, headers });
      const { instructions } = (await client.request("server/discover")).result;
      figures.opening[way] = { calls: 0, tokens: tokensOf(instructions + JSON.stringify(await client.tools())) };
      const repository = await seed(gitea, `shop${index}`);
      for (const [number, task] of TASKS.entries())
        figures.tasks[number]![way] = await attempt(client, way, task, repository, user.name).catch((cause) => {
          throw new Error(`"${task.name}" failed on the ${way} surface.`, { cause });
        });
    }
    return figures;
  } finally {
    await Promise.all([worker.close(), gitea.close()]);
  }
}
