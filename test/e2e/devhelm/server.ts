import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { type ConnectOptions, connect, type McpClient } from "../../support/mcp.ts";
import { type Answer, type Seen, startUpstream, type Upstream } from "../../support/upstream.ts";
import { startWorker, type TestWorker } from "../../support/worker.ts";
import { DESCRIPTION, operationFor, problemsWith, sampleReply } from "./description.ts";

const WHO_AM_I = "/api/v1/auth/me";

export const id = (n: number) => `00000000-0000-4000-8000-${String(n).padStart(12, "0")}`;
export const one = (data: unknown): Answer => ({ json: { data } });
export const table = (data: unknown[], hasNext = false): Answer => ({ json: { data, hasNext, hasPrev: false } });

/** `GET /monitors?page=0&size=200`: without the prefix, and with the query decoded and sorted. */
export function line({ method, url }: Seen): string {
  const [path, query] = url.split("?");
  const pairs = [...new URLSearchParams(query)].map((pair) => pair.join("=")).sort();
  return `${method} ${path!.replace(/^\/api\/v1/, "")}${pairs.length > 0 ? `?${pairs.join("&")}` : ""}`;
}

/**
 * A Worker with the connector, in front of a loopback DevHelm that holds every request to the vendor's description.
 * Each test gets a client in an organisation of its own, and fails if any request broke the description.
 */
export function useDevHelm(options: object = {}, vars: Record<string, string> = {}) {
  let upstream: Upstream;
  let reply: (seen: Seen) => Answer | undefined;
  let invalid: string[];
  let organisations = 100;
  const api = {
    worker: undefined as unknown as TestWorker,
    client: undefined as unknown as McpClient,
    get url() {
      return upstream.url;
    },
    /** Every request but those that verify a key. */
    get seen() {
      return upstream.seen.filter(({ url }) => url !== WHO_AM_I);
    },
    get writes() {
      return upstream.writes;
    },
    get verifications() {
      return upstream.seen.filter(({ url }) => url === WHO_AM_I);
    },
    /** Where `handler` gives nothing, the reply is a sample made from the description. */
    answer(handler: typeof reply) {
      reply = handler;
    },
    /** A key names its organisation. */
    newKey: (organisation = ++organisations) => `dh_live_${organisation}_${crypto.randomUUID()}`,
    connect: (more: ConnectOptions = {}): Promise<McpClient> => connect(api.worker, { key: api.newKey(), ...more }),
  };

  function serve(seen: Seen): Answer {
    const organisation = /^Bearer dh_live_(\d+)_/.exec(seen.headers.authorization ?? "")?.[1];
    if (!organisation) return { status: 401, json: { code: "UNAUTHORIZED", message: "Invalid API key" } };
    if (seen.url === WHO_AM_I) return one({ key: { id: 1 }, organization: { id: Number(organisation) } });
    if (!operationFor(seen))
      return reply(seen) ?? { status: 404, json: { code: "NOT_FOUND", message: "No such route" } };
    const problems = problemsWith(seen);
    if (problems.length === 0) return reply(seen) ?? sampleReply(seen);
    invalid.push(`${line(seen)}: ${problems.join("; ")}`);
    return { status: 400, json: { code: "VALIDATION_FAILED", message: problems.join("; ") } };
  }

  beforeAll(async () => {
    upstream = await startUpstream(serve);
    // Every test depends on DEVHELM_API_URL replacing this.
    const settings = JSON.stringify({ openapi: DESCRIPTION, baseUrl: `${upstream.url}/replaced`, ...options });
    const config = `import devhelm from "toolweir/devhelm";\nexport default { connectors: [devhelm(${settings})] };`;
    api.worker = await startWorker({ config, vars: { DEVHELM_API_URL: upstream.url, ...vars } });
  });
  beforeEach(async () => {
    upstream.reset();
    reply = () => undefined;
    invalid = [];
    api.client = await api.connect();
  });
  afterEach(() => expect(invalid).toEqual([]));
  afterAll(() => Promise.all([api.worker?.close(), upstream.close()]));
  return api;
}
