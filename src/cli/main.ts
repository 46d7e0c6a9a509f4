import { Command, Option } from "commander";
import { UserError } from "../compile/user-error.ts";
import { addAdminCommands } from "./admin.ts";
import { httpUrl, wholeNumber, withSource } from "./options.ts";
import { manifest } from "./package.ts";

const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
const STATE = ["--state <dir>", "where to keep history, sessions and the secret that seals them"] as const;

/** The commands that deploy know this option only to say why they cannot use it. */
const clientFile = (): Option => new Option("--mcp-config <file>").hideHelp();

const program = new Command("toolweir")
  .description("Gives a REST API, or a remote MCP server, a guarded MCP URL that many tenants share.")
  .version(`toolweir ${manifest.version}`)
  .addHelpText(
    "after",
    examples(
      "toolweir dev --api demo                       try it, with no account",
      "toolweir check --openapi ./openapi.yaml       see the tools that your API gives",
      "toolweir init acme --openapi ./openapi.yaml   write a project to deploy",
    ),
  );

// Each command is imported when it runs, so that none waits for another's libraries.
withSource(
  program
    .command("dev")
    .description("serve on 127.0.0.1, and reload on change")
    .option("--port <number>", "8787 unless that is busy; 0 picks a free one", wholeNumber(65_535))
    .option(...STATE),
)
  .addHelpText("after", examples("toolweir dev --openapi ./openapi.yaml --upstream http://127.0.0.1:3000/api/v1"))
  .action(async (options) => (await import("./dev.ts")).dev(options));

withSource(
  program
    .command("check")
    .description("report the tools, what was skipped and the cost in tokens")
    .option("--json", "print the report as JSON"),
)
  .addHelpText("after", examples("toolweir check --openapi ./openapi.yaml --json"))
  .action(async (options) => (await import("./check.ts")).check(options));

withSource(
  program
    .command("test")
    .description("run cases through the rules, with no upstream and no key")
    .option("--cases <file>", "a file other than STRATEGY.test.yaml"),
)
  .addHelpText("after", examples("toolweir test --api demo"))
  .action(async (options) => (await import("./test/index.ts")).test(options));

withSource(program.command("lock").description("accept today's tools, and write them to toolweir.lock.json"))
  .addHelpText("after", examples("toolweir lock"))
  .action(async (options) => (await import("./lock/index.ts")).lock(options));

withSource(
  program
    .command("diff")
    .description("report how today's tools differ from the lock, and exit with 1 if they do")
    .option("--json", "print the report as JSON")
    .option("--url <url>", "a deployment, whose tenants' rules are checked too", httpUrl),
)
  .addHelpText("after", examples("toolweir diff", "TOOLWEIR_ADMIN_TOKEN=… toolweir diff --url https://mcp.example.com"))
  .action(async (options) => (await import("./lock/index.ts")).diff(options));

withSource(program.command("init").description("write a project that deploys").argument("<dir>", "its folder"))
  .addHelpText("after", examples("toolweir init acme --openapi ./openapi.yaml"))
  .action(async (dir, options) => (await import("./init/index.ts")).init(dir, options));

withSource(
  program
    .command("stdio")
    .description("serve one local client on standard input and output")
    .option(...STATE),
)
  .addHelpText(
    "after",
    examples("TOOLWEIR_KEY=your-key toolweir stdio --openapi ./openapi.yaml", "toolweir stdio --mcp-config ./mcp.json"),
  )
  .action(async (options) => (await import("./stdio/index.ts")).stdio(options));

program
  .command("build")
  .description("compile the catalog into .toolweir/ (wrangler runs this for you)")
  .option("--config <file>", "a config file other than ./toolweir.config.ts")
  .option("--fetch-references", "follow the description's references to other hosts")
  .addOption(clientFile())
  .addHelpText("after", examples("toolweir build"))
  .action(async (options) => (await import("./build.ts")).build(options));

program
  .command("deploy")
  .description("run wrangler deploy, and set TOOLWEIR_SECRET if the Worker has none")
  .option("-e, --env <name>", "an environment in wrangler.toml")
  .option("--name <name>", "another name for the Worker")
  .option("--dry-run", "build it, and upload nothing")
  .option("--outdir <dir>", "keep the bundle there")
  .addOption(clientFile())
  .addHelpText("after", examples("toolweir deploy --env staging"))
  .action(async (options) => (await import("./deploy.ts")).deploy(options));

program
  .command("smoke")
  .description("test a deployment, as the caller in TOOLWEIR_KEY if that is set")
  .argument("<url>", "its address", httpUrl)
  .option("--wait <seconds>", "how long to keep trying", wholeNumber(3600), 30)
  .addHelpText("after", examples("toolweir smoke https://mcp.example.com"))
  .action(async (url, options) => (await import("./smoke.ts")).smoke(url, options));

addAdminCommands(program);

// A closed pipe is not an error: a reader such as `head` closes it when it has seen enough.
process.stdout.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  // The system's own errors, such as a folder that cannot be written, name their cause too. Anything else is our bug.
  const isMistake = error instanceof UserError || (error instanceof Error && "syscall" in error);
  console.error(isMistake ? `error: ${error.message}` : error);
  process.exitCode = 1;
}
// Watchers and open streams must not keep a finished command alive, but its output is written first.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
