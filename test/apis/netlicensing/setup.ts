import { afterAll, beforeAll, beforeEach } from "vitest";
import { type ConnectOptions, connect } from "../../support/mcp.ts";
import { type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker, type WorkerOptions } from "../../support/worker.ts";
import { BASE_PATH, createService } from "./service.ts";

export const API_KEY = "00000000-1111-2222-3333-444444444444";
export const SHOP_TOKEN = "55555555-6666-7777-8888-999999999999";

/**
 * A tool, every argument that it sends, and the requests it must make, each as `METHOD path?query form`.
 * Reads made on the way to a write are left out.
 */
export type WireCase = [tool: string, args: object, ...requests: string[]];

const named = (number: string, rest: Record<string, string> = {}) => ({ number, active: "true", ...rest });

const SEED: Record<string, Record<string, string>[]> = {
  product: [named("P1", { name: "Editor", vatMode: "NET" }), named("P2")],
  productmodule: [named("M1", { productNumber: "P1", licensingModel: "Subscription" })],
  licensetemplate: [named("T1", { productModuleNumber: "M1", name: "Yearly", price: "10.00", currency: "USD" })],
  licensee: [
    named("C1", { productNumber: "P1", name: "Acme", markedForTransfer: "true" }),
    named("C2", { productNumber: "P1" }),
    named("C3", { productNumber: "P2" }),
  ],
  license: [
    named("L1", { licenseeNumber: "C1", licenseTemplateNumber: "T1", productModuleNumber: "M1", currency: "GBP" }),
  ],
  bundle: [named("B1", { name: "Suite", licenseTemplateNumbers: "T1", currency: "CHF" })],
  token: [
    named(API_KEY, { tokenType: "APIKEY", apiKeyRole: "ROLE_APIKEY_ADMIN" }),
    named(SHOP_TOKEN, { tokenType: "SHOP", shopURL: `https://shop.example/?shoptoken=${SHOP_TOKEN}` }),
  ],
  transaction: [named("X1", { status: "PENDING" })],
  paymentmethod: [named("PAYPAL", { "paypal.subject": "shop@example.com" })],
};

/** A request as the tests spell it. Pairs, unlike an object, would show a field that is sent twice. */
export function wireOf({ method, url, text }: Seen) {
  const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
  return {
    route: `${method} ${pathname.replace(BASE_PATH, "")}`,
    query: [...searchParams].sort(),
    form: [...new URLSearchParams(text)].sort(),
  };
}

export const formOf = (seen: Seen) => Object.fromEntries(new URLSearchParams(seen.text));

/** One Worker and one NetLicensing for a test file. */
export function useNetLicensing({ topLevel, ...options }: Partial<WorkerOptions> & { topLevel?: string } = {}) {
  const service = createService();
  const world = {
    api: undefined as unknown as Upstream,
    worker: undefined as unknown as TestWorker,

    /** The source of a config. Its base URL is the wrong path, so a call works only if the variable replaces it. */
    config: (topLevel = "", overrides = ""): string => `import netlicensing from "toolweir/netlicensing";
      export default { connectors: [netlicensing({ baseUrl: "${world.api.url}/wrong", ${overrides} })], ${topLevel} };`,

    /** A new tenant, whose account holds one of everything unless `empty`. */
    async tenant({ empty, ...connection }: ConnectOptions & { empty?: boolean } = {}) {
      const client = await connect(world.worker, connection);
      const account = service.account(client.key);
      for (const [name, entities] of Object.entries(empty ? {} : SEED)) {
        for (const entity of entities) account[name]!.set(entity.number!, { ...entity });
      }
      return {
        client,
        account,
        call: (tool: string, args?: object) => client.call(`netlicensing_${tool}`, args),
        confirmed: (tool: string, args?: object) => client.callConfirmed(`netlicensing_${tool}`, args),
        undo: (action?: string) => client.callConfirmed("toolweir_undo", { action, apply: true }),
      };
    },
  };

  beforeAll(async () => {
    world.api = await startUpstream(service.handle);
    const vars = { NETLICENSING_BASE_URL: world.api.url + BASE_PATH, ...options.vars };
    world.worker = await startWorker({ config: world.config(topLevel), ...options, vars });
  });
  beforeEach(() => world.api.reset());
  afterAll(() => Promise.all([world.worker?.close(), world.api.close()]));
  return world;
}
