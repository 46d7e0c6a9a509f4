interface WorkerSettings {
  name: string;
  main: string;
  oauth?: boolean;
  /**
   * How to build the Worker. When it is set, the file is for deploying, and also gets the log settings and both
   * environments.
   */
  build?: { command: string; watch: string[] };
}

const CLASSES = ["Session", "Tenant", "Directory"];

const list = (items: string[]): string => `[${items.map((item) => JSON.stringify(item)).join(", ")}]`;

const MINIFY = `# This starts the Worker a fifth sooner. Turn it off to see the names of functions in the log's "fault" lines.
minify = true
`;

/** The one source of the Worker's settings, so that `dev`, a new project and this repository cannot drift apart. */
export function wranglerToml({ name, main, oauth, build }: WorkerSettings): string {
  const objects = CLASSES.map(
    (className) => `  { name = "${className.toUpperCase()}", class_name = "${className}" },\n`,
  );
  const bindings =
    `durable_objects.bindings = [\n${objects.join("")}]\n` +
    (oauth ? 'kv_namespaces = [{ binding = "OAUTH_KV" }]\n' : "");
  const worker = `name = "${name}"
main = "${main}"
compatibility_date = "2026-08-15"
# Node's timers and a name on every closure would each cost a share of every call's CPU.
compatibility_flags = ["nodejs_compat", "no_nodejs_global_timers", "enable_request_signal", "global_fetch_strictly_public"]
keep_names = false
${build ? MINIFY : ""}${bindings}
[[migrations]]
tag = "v1"
new_sqlite_classes = ${list(CLASSES)}
`;
  if (!build) return worker;
  return `${worker}
[build]
command = "${build.command}"
watch_dir = ${list(build.watch)}

# Invocation logs and traces record the URL, whose path may hold a caller's key. Leave both off.
[observability]
enabled = true
redact_query_string = true
logs = { enabled = true, invocation_logs = false }
traces = { enabled = false }

# Each environment is a Worker of its own, with its own data and secrets. Bindings and vars are not inherited.
[env.staging]
${bindings}
[env.production]
${bindings}`;
}
