import { readdirSync } from "node:fs";
import { join } from "node:path";
import { shopConfig } from "../support/shop.ts";
import { ROOT } from "../support/worker.ts";

export const FIXTURES = join(ROOT, "test/fixtures/stored");
export const OWNER_KEY = "the-stored-owners-key";
export const KEYED_REFUND = { id: "1", body: { amount: 60 }, _idempotency_key: "first" };
export const LOST_REFUND = { id: "lost", body: { amount: 30 } };

/** Far enough ahead that no stored alarm is ever due, so that a fixture stays as it was written. */
export const THEN = Date.UTC(2090, 0, 1, 12);

/** The numbers of the migrations, such as `0001`. */
export const SCHEMAS = [...new Set(readdirSync(join(ROOT, "migrations")).map((name) => name.slice(0, 4)))].sort();

export const storedConfig = (url: string) => shopConfig(url, { verify: { route: "GET /me", tenant: "done" } });
