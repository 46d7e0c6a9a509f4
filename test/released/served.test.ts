import { describe, expect, test, vi } from "vitest";
import { type ConnectOptions, connect, newKey } from "../support/mcp.ts";
import { putStrategy } from "../support/shop.ts";
import { ADMIN_TOKEN } from "../support/worker.ts";
import { CHAPTERS } from "./chapters.ts";
import { useDeployment, VARIABLES } from "./deployment.ts";
import { expectKept, expectToolsKept, surface } from "./surface.ts";
import { listing, Transcript } from "./transcript.ts";

const deployment = useDeployment();

const client = (options?: ConnectOptions) => connect(deployment.worker, options);
const bearer = (key: string) => ({ authorization: `Bearer ${key}` });
const send = (path: string, init?: RequestInit) => fetch(deployment.worker.url + path, { redirect: "manual", ...init });

async function history(key: string, query: string): Promise<any[]> {
  const lines = await (await send(`/api/v1/history${query}`, { headers: bearer(key) })).text();
  return lines
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Each chapter runs once, for whichever test asks first: its snapshot, or the checks of outcomes and history. */
const played = new Map<string, Promise<{ transcript: Transcript; keys: Set<string> }>>();

function play(name: string) {
  async function run() {
    const [transcript, keys] = [new Transcript(name), new Set<string>()];
    async function connect(options?: ConnectOptions) {
      const connected = await client(options);
      if (connected.key) keys.add(connected.key);
      return connected;
    }
    await CHAPTERS[name]!({ deployment, transcript, connect });
    return { transcript, keys };
  }
  if (!played.has(name)) played.set(name, run());
  return played.get(name)!;
}

const playAll = () => Array.fromAsync(Object.keys(CHAPTERS), play);

/** Each field's name, and also `name: value` for the fields whose values come from a fixed set. */
function fieldsOf(objects: object[], enumerated: string[] = []): string[] {
  const entries = objects.flatMap(Object.entries);
  return entries.flatMap(([name, value]) => (enumerated.includes(name) ? [name, `${name}: ${value}`] : name));
}

describe("what the model reads", () => {
  test.each(["direct", "lean"])("the instructions and tools of the %s surface", async (name) => {
    const text = await listing(`The ${name} surface`, await client({ path: `/mcp?surface=${name}` }));
    await expect(text).toMatchFileSnapshot(`snapshots/list-${name}.md`);
  });

  test.each(Object.keys(CHAPTERS))("%s", async (name) => {
    await expect(String((await play(name)).transcript)).toMatchFileSnapshot(`snapshots/${name}.md`);
  });
});

describe("the Worker keeps", () => {
  test("its own tools, the lean tools and their arguments", async () => {
    expectToolsKept(
      "built in",
      (await (await client()).tools()).filter(({ name }) => name.startsWith("toolweir_")),
    );
    expectToolsKept("lean", await (await client({ path: "/mcp?surface=lean" })).tools());
  });

  test("the fields, statuses and refusal codes of an outcome", async () => {
    const outcomes = (await playAll()).flatMap(({ transcript }) => transcript.results.map(({ outcome }) => outcome));
    expectKept("outcome fields", fieldsOf(outcomes, ["status", "code"]));
  });

  test("the fields of a history entry, in the API and in the tool", async () => {
    const keys = (await playAll()).flatMap(({ keys }) => [...keys]);
    const entries = await Promise.all(keys.map((key) => history(key, "?attempts=true")));
    expectKept("history fields in the API", fieldsOf(entries.flat(), ["status", "effect", "via", "role"]));

    // `_select` keeps only the names, because a whole page would be over the size limit and be cut.
    const pages: any[] = [];
    for (const key of keys.filter((_key, index) => entries[index]!.length > 1)) {
      const reader = await client({ key });
      const read = async (args: object) => pages.push((await reader.call("toolweir_history", args)).data);
      await read({ limit: 1, _select: "{actions: actions[:0], next_cursor: next_cursor}" });
      await read({ attempts: true, limit: 200, _select: "{attempts: attempts[].keys(@)}" });
    }
    const names = pages.flatMap((page) => Object.keys(page).filter((name) => page[name] !== null));
    const inEntries = pages.flatMap(({ attempts }) => attempts?.flat() ?? []).map((name) => `attempts[].${name}`);
    expectKept("history fields in the tool", [...names, ...inEntries]);
  });

  test("the parameters of the history API", async () => {
    const owner = await client();
    for (const n of [1, 2, 2]) await owner.call("ping", { body: { n } });
    const [newest] = await history(owner.key, "");
    const queries = { attempts: "true", limit: "1", cursor: newest.id };
    const heeded: string[] = [];
    for (const [name, value] of Object.entries(queries)) {
      if ((await history(owner.key, `?${name}=${value}`)).length !== 2) heeded.push(name);
    }
    expectKept("history parameters", heeded);
  });

  test("the rules of a strategy", async () => {
    const key = newKey();
    const accepted: string[] = [];
    for (const rule of [...surface["strategy rules"], "never_released: 1"]) {
      if ((await putStrategy(deployment.worker, key, `## Guardrails\n- ${rule}\n`)).status === 200) accepted.push(rule);
    }
    expect(accepted).toEqual(surface["strategy rules"]);
  });

  test("its selectors", async () => {
    const names = async (options?: ConnectOptions) =>
      String((await (await client(options)).tools()).map(({ name }) => name));
    const everything = await names();
    const heeded: string[] = [];
    for (const selector of [...surface.selectors, "?never_released=true"]) {
      const options = selector.startsWith("?")
        ? { path: `/mcp${selector}` }
        : { headers: Object.fromEntries([selector.split(": ")]) };
      if ((await names(options)) !== everything) heeded.push(selector);
    }
    expect(heeded).toEqual(surface.selectors);
  });

  test("its variables", async () => {
    const { worker } = deployment;
    const { text } = await (await client()).call("get_campaign", { id: "custom" });
    const isLogged = () => worker.logs.some((line) => line.includes("custom"));
    const heeded = {
      MCP_REDACT_FIELDS: text.includes("Hook") && !text.includes("forty-four"),
      MCP_VERBOSE: await vi.waitUntil(isLogged, 10_000).catch(() => false),
      TOOLWEIR_ADMIN_TOKEN: (await send("/admin/v1/tenants", { headers: bearer(ADMIN_TOKEN) })).ok,
      TOOLWEIR_SECRET: false,
    };
    await worker.restart({ vars: { TOOLWEIR_SECRET: undefined } });
    heeded.TOOLWEIR_SECRET = (await send("/mcp", { method: "POST" })).status === 503;
    await worker.restart({ vars: VARIABLES });
    expectKept(
      "Worker variables",
      Object.entries(heeded).flatMap(([name, isHeeded]) => (isHeeded ? name : [])),
    );
  });

  test("its routes and their methods", async () => {
    const owner = await client({ generation: "legacy" });
    const admin = { headers: bearer(ADMIN_TOKEN) };
    const api = { headers: bearer(owner.key) };
    const linkedId = (text: string) => /\/console\/\w+\/([\w-]+)/.exec(text)![1]!;
    const values: Record<string, string> = {
      key: owner.key,
      connector: "billing",
      action: (await owner.call("ping")).outcome.action!,
      approval: linkedId((await owner.call("delete_archived")).text),
      secret: linkedId((await owner.call("refund_order", { id: "secret" })).notes),
      keyId: (await send("/api/v1/keys", { ...api, method: "POST" })).headers.get("location")!.split("/").at(-1)!,
      tenant: "acme",
      tenantKeyId: (await (await send("/admin/v1/tenants/acme/keys", { ...admin, method: "POST" })).json<any>()).id,
    };
    const browser = { headers: { cookie: await signIn(owner.key), origin: deployment.worker.url } };

    function requestFor(method: string, path: string): RequestInit {
      if (path.startsWith("/api/")) return { ...api, body: method === "PUT" ? "text" : undefined };
      if (path.startsWith("/admin/")) return admin;
      if (path.startsWith("/console")) return browser;
      if (!/^(\/\{key\})?\/mcp/.test(path)) return {};
      const { authorization, ...keyless } = owner.headers;
      const body = method === "POST" ? JSON.stringify({ jsonrpc: "2.0", id: 99, method: "ping" }) : undefined;
      return { headers: path.includes("{key}") ? keyless : owner.headers, body };
    }
    async function statusOf(route: string): Promise<number> {
      const [method, path] = route.split(" ") as [string, string];
      const filled = path.replace(/\{(\w+)\}/g, (_, name) => values[name]!);
      const response = await send(filled, { method, ...requestFor(method, path) });
      await response.body?.cancel();
      return response.status;
    }

    // A released status such as 400 or 403 shows that a route exists only while one that does not exist gets 404.
    for (const area of ["/api/v1", "/admin/v1", "/console", "/oauth", "/.well-known"]) {
      for (const method of ["GET", "POST"]) expect(await statusOf(`${method} ${area}/never-released`)).toBe(404);
    }
    const statuses: Record<string, number> = {};
    for (const route of Object.keys(surface.routes)) statuses[route] = await statusOf(route);
    expect(statuses).toEqual(surface.routes);
  });
});

/** Signs in to the console as a browser would, and gives the cookies. */
async function signIn(key: string): Promise<string> {
  const cookiesOf = ({ headers }: Response) =>
    headers
      .getSetCookie()
      .map((cookie) => cookie.split(";")[0])
      .join("; ");
  const page = await send("/console/sign-in");
  const hidden = [...(await page.text()).matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)">/g)];
  const body = new URLSearchParams([...hidden.map(([, name, value]) => [name!, value!]), ["key", key]]);
  const headers = { cookie: cookiesOf(page), origin: deployment.worker.url };
  return cookiesOf(await send("/console/sign-in", { method: "POST", body, headers }));
}
