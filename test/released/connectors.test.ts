import { expect, onTestFinished, test } from "vitest";
import { connect } from "../support/mcp.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWorker, type WorkerOptions } from "../support/worker.ts";
import { expectToolsKept } from "./surface.ts";
import { listing, Transcript } from "./transcript.ts";

async function serve(options: WorkerOptions) {
  const worker = await startWorker(options);
  onTestFinished(worker.close);
  return { worker, client: await connect(worker) };
}

test("the demo keeps its tools and its wording", async () => {
  const { worker, client } = await serve({
    config: `import demo from ${JSON.stringify(`${import.meta.dirname}/../../src/apis/demo/index.ts`)};
      export default { strategy: "./STRATEGY.md", secretsInChat: true, connectors: [demo()] };`,
    files: { "STRATEGY.md": "## Goals\n\nGrow.\n\n## Guardrails\n\n- max_daily_budget_per_campaign: 500\n" },
  });
  expectToolsKept(
    "demo",
    (await client.tools()).filter(({ name }) => !name.startsWith("toolweir_")),
  );
  await expect(await listing("The demo", client)).toMatchFileSnapshot("snapshots/list-demo.md");
  const lean = await connect(worker, { path: "/mcp?surface=lean" });
  expectToolsKept("lean, with secretsInChat", await lean.tools());

  const transcript = new Transcript("The demo, under an operator's strategy");
  await transcript.call("Over the cap", client, "update_campaign", { id: "cmp_1", body: { daily_budget: 5000 } });
  await transcript.call("Under the cap", client, "update_campaign", { id: "cmp_1", body: { daily_budget: 150 } });
  await expect(String(transcript)).toMatchFileSnapshot("snapshots/demo.md");
});

test("NetLicensing keeps its tools, its prompts and their wording", async () => {
  const upstream = await startUpstream();
  onTestFinished(upstream.close);
  const { client } = await serve({
    config: `import netlicensing from "toolweir/netlicensing";
      export default { connectors: [netlicensing({ baseUrl: "${upstream.url}" })] };`,
  });
  expectToolsKept(
    "netlicensing",
    (await client.tools()).filter(({ name }) => !name.startsWith("toolweir_")),
  );
  const { prompts } = (await client.request("prompts/list")).result;
  expectToolsKept(
    "netlicensing prompts",
    prompts.map(({ name, arguments: args = [] }: any) => ({
      name,
      inputSchema: {
        properties: Object.fromEntries(args.map((each: any) => [each.name, {}])),
        required: args.filter((each: any) => each.required).map((each: any) => each.name),
      },
    })),
  );
  await expect(await listing("NetLicensing", client)).toMatchFileSnapshot("snapshots/list-netlicensing.md");
});
