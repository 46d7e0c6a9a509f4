import { afterAll, expect, test } from "vitest";
import { connect } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";
import { type Answer, startUpstream } from "../support/upstream.ts";
import { startWorker } from "../support/worker.ts";
import { leaks, NAMES, PLAIN, type Sample, SHAPED, STRUCTURES, SYNTAXES, sample } from "./support/corpus.ts";
import { notesConnector, RESULTS, serveNotes } from "./support/remote.ts";
import { dice } from "./support/seed.ts";

const luck = dice("corpus");
const upstream = await startUpstream();
const config = shopConfig(upstream.url, {}, { surface: "direct", limits: { callsPerMinute: 10_000 } });
config.connectors.push({ ...notesConnector(upstream.url), credential: "none" });
const worker = await startWorker({ config });
afterAll(() => Promise.all([worker.close(), upstream.close()]));

type Carried = Answer | { block: string };

/** The ways in which a reply holds a text, under no name that says anything. */
const CARRIERS: Record<string, (text: string) => Carried> = {
  key: (text) => ({ json: { content: text } }),
  list: (text) => ({ json: { lines: ["first", text] } }),
  text: (text) => ({ headers: { "content-type": "text/plain" }, body: text }),
  "nested JSON": (text) => ({ json: { payload: JSON.stringify({ inner: JSON.stringify({ text }) }) } }),
  error: (text) => ({ status: 400, json: { message: text } }),
  "remote block": (text) => ({ block: text }),
};
/** These would take a name and its value apart, so they carry only what is known by its form. */
const WRAPPERS: Record<string, (text: string) => Carried> = {
  sentence: (text) => ({ json: { note: `We found (${text}) in the logs.` } }),
  CSV: (text) => ({ headers: { "content-type": "text/csv" }, body: `id,note\n1,"${text}"\n` }),
  URL: (text) => ({ json: { link: `https://example.test/go?to=${text}&page=2` } }),
  "escaped URL": (text) => ({ json: { link: `https://example.test/go?to=${encodeURIComponent(`v=${text}`)}` } }),
  "object key": (text) => ({ json: { used: { [text]: 3 } } }),
};

function* corpus(): Generator<[label: string, secret: Sample, carried: Carried]> {
  for (const [format, pattern] of Object.entries(SHAPED))
    for (const [carrier, carry] of Object.entries({ ...CARRIERS, ...WRAPPERS })) {
      const secret = sample(pattern, luck);
      yield [`${format} in ${carrier}`, secret, carry(secret.text)];
    }
  for (const [format, pattern] of Object.entries(PLAIN)) {
    for (const [syntax, write] of Object.entries(SYNTAXES))
      for (const [carrier, carry] of Object.entries(CARRIERS)) {
        const [secret, name] = [sample(pattern, luck), luck.pick(NAMES)];
        yield [`${format} as ${syntax} in ${carrier}`, secret, carry(write(name, secret.text))];
      }
    for (const [structure, write] of Object.entries(STRUCTURES))
      for (const carrier of ["itself", "nested JSON", "error", "remote block"]) {
        const [secret, name] = [sample(pattern, luck), luck.pick(NAMES)];
        const json = write(name, secret.text);
        const carried = carrier === "itself" ? { json } : CARRIERS[carrier]!(JSON.stringify(json));
        yield [`${format} as ${structure} in ${carrier}`, secret, carried];
      }
  }
}

test("at least 99 in 100 generated secrets are masked", { timeout: 300_000 }, async () => {
  const missed: string[] = [];
  let count = 0;
  const client = await connect(worker);
  for (const [label, secret, carried] of corpus()) {
    count++;
    const isRemote = "block" in carried;
    const content = isRemote && [{ type: "text", text: carried.block }];
    upstream.answer((seen) => {
      if (seen.url === "/notes") return serveNotes(seen, { ...RESULTS, "tools/call": { content } });
      return carried as Answer;
    });
    const { text } = await client.call(isRemote ? "notes_look" : "get_me");
    // A reply that never arrived would pass too, so a mask has to be there.
    if (leaks(secret, text) || !text.includes("****")) missed.push(`${label}: ${text.slice(0, 200)}`);
  }
  console.log(`${count - missed.length} of ${count} generated secrets were masked.\n${missed.join("\n")}`);
  expect(count).toBeGreaterThan(2000);
  expect(missed.length / count).toBeLessThanOrEqual(0.01);
});
