import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Pool } from "../../src/cli/programs/pool.ts";
import { configProblems } from "../../src/core/config/schema.ts";

// A program is started only by a request, so these tests start none.
const notes = { id: "notes", mcp: { command: "notes" } };
const claim = (tenant: string, isVouched = false) => ({ tenant, connector: "notes", isVouched, variables: {} });
let pool: Pool;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"] });
  pool = new Pool();
  pool.configure({ config: { connectors: [notes] }, baseDir: ".", endsIdle: true });
});
afterEach(async () => {
  await pool.close();
  vi.useRealTimers();
});

test("invented keys get a bounded number of programs, and never the place of a tenant that is vouched for", async () => {
  const claims = [claim("owner", true), ...Array.from({ length: 40 }, (_, at) => claim(`stranger-${at}`))];
  for (const each of claims) {
    await pool.programFor(each);
    vi.advanceTimersByTime(1);
  }
  expect(claims.filter((each) => pool.existing(each))).toEqual([claims[0], ...claims.slice(-15)]);
  for (let at = 0; at < 15; at++) await pool.programFor(claim(`known-${at}`, true));
  await expect(pool.programFor(claim("stranger"))).rejects.toThrow("16 copies are in use");
});

test("a program that is not used for an hour is ended", async () => {
  await Promise.all([pool.programFor(claim("idle")), pool.programFor(claim("active"))]);
  vi.advanceTimersByTime(40 * 60_000);
  await pool.programFor(claim("active"));
  vi.advanceTimersByTime(40 * 60_000);
  expect([claim("idle"), claim("active")].filter((each) => pool.existing(each))).toEqual([claim("active")]);
});

test("no package is allowed by default", async () => {
  pool.configure({ config: { connectors: [], registry: { url: "http://127.0.0.1:9" } }, baseDir: "." });
  const wanted = { name: "notes", version: "1.0.0", args: [], env: {} };
  await expect(pool.install(claim("owner", true), wanted)).rejects.toThrow("does not allow");
});

test.each([
  [{ mcp: { args: [] } }, "mcp.command: is missing"],
  [{ mcp: { command: "x", env: { PORT: 80 } } }, "mcp.env.PORT: expected text"],
  [{ credential: "caller" }, "a local program takes no credential"],
  [{ headers: { a: "b" } }, "headers does not apply to a local program"],
])("a config cannot give a local program %j", (settings, problem) => {
  expect(configProblems({ connectors: [{ ...notes, ...settings }] })).toEqual([expect.stringContaining(problem)]);
});
