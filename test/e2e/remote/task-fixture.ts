import { type Method, RpcError, text } from "../../connectors/remote/server.ts";

/** The tools of the suite's scenarios for the tasks extension. */
export function taskFixture(form: (message: string) => object) {
  const tasks = new Map<string, any>();
  const find = (taskId: string) => tasks.get(taskId) ?? Promise.reject(new RpcError(-32602, "Task not found"));
  const start = (state: object, end?: object, seconds = 0.2) => {
    const task = { taskId: `t${tasks.size}`, status: "working", ...state };
    tasks.set(task.taskId, task);
    if (end) setTimeout(() => task.status === "working" && Object.assign(task, end), seconds * 1000).unref();
    return { resultType: "task", taskId: task.taskId, status: "working" };
  };
  const completed = (result: object) => ({ status: "completed", result });
  const asking = (...keys: string[]) =>
    start({ status: "input_required", inputRequests: Object.fromEntries(keys.map((key) => [key, form(key)])) });

  const runs: Record<string, Method> = {
    greet: ({ arguments: args }) => text(`Hello, ${args.name}!`),
    slow_compute: ({ arguments: args }) => start({}, completed(text("Computed.")), args.seconds),
    failing_job: () => start({}, completed({ ...text("It failed."), isError: true })),
    protocol_error_job: () => start({}, { status: "failed", error: { code: -32603, message: "It crashed." } }),
    confirm_delete: () => asking("confirm"),
    multi_input: () => asking("first", "second"),
    test_tool_with_task: ({ inputResponses }) =>
      inputResponses
        ? start({}, completed(text(inputResponses)))
        : { resultType: "input_required", inputRequests: { user_name: form("What is your name?") } },
  };
  const methods: Record<string, Method> = {
    "tasks/get": ({ taskId }) => find(taskId),
    "tasks/cancel": async ({ taskId }) => {
      const task = await find(taskId);
      if (!task.result && !task.error) task.status = "cancelled";
      return {};
    },
    "tasks/update": async ({ taskId, inputResponses = {} }) => {
      const task = await find(taskId);
      for (const key of Object.keys(inputResponses)) delete task.inputRequests?.[key];
      if (task.inputRequests && Object.keys(task.inputRequests).length === 0)
        Object.assign(task, completed(text("Answered.")));
      return {};
    },
  };
  return { capabilities: { extensions: { "io.modelcontextprotocol/tasks": {} } }, runs, methods };
}
