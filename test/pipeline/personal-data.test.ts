import { expect, test } from "vitest";
import { useShop } from "../support/fixture.ts";
import { connect } from "../support/mcp.ts";
import { shopConfig } from "../support/shop.ts";

const shop = useShop((url) => ({
  config: shopConfig(url, {
    personalData: ["email", "phone", "card", "iban"],
    redact: [{ name: "full_name", personal: true }],
    unmask: ["support"],
    operations: { "GET /me": { redact: [{ path: "home.street", personal: true }] } },
  }),
}));

async function redacted(json: unknown) {
  shop.upstream.answer(() => ({ json }));
  return (await (await connect(shop.worker)).call("get_me")).data;
}

test.each([
  ["Write to jo@example.org.", "Write to ****."],
  ["?to=first.last%40example.org&a=1", "?to=fir****.org&a=1"],
  ["Call +44 20 7946 0958 or (415) 555-0132 or 020 7946 0958", "Call +44****0958 or **** or ****"],
  ["Paid with 4242 4242 4242 4242 12/30", "Paid with 424****4242 12/30"],
  ["378282246310005, 5555-5555-5555-4444", "****, 555****4444"],
  ["IBAN DE89 3704 0044 0532 0130 00 BIC X", "IBAN **** BIC X"],
  ["Phone: +1.4155550132", "Phone: ****"],
  ["GB82WEST12345698765432", "GB8****5432"],
])("%j is masked in free text", async (note, shown) => {
  expect(await redacted({ note })).toEqual({ note: shown });
});

test("what only looks like personal data stays", async () => {
  const json = {
    notes: ["4242 4242 4242 4241", "DE89370400440532013001", "left-pad@1.3.0", "logo@2x.png", "order 4155550132"],
    times: ["2026-01-05T10:00:00+01:00", "05-01-2026 10:00", "1767607200000", "192.168.100.1001", "v1.200.300.4000"],
    others: ["git@github.com:org/repo", "bob@files.example.org:/srv", "+37.7749295", "+1234567.89"],
    orders: [{ number: "4155550132" }],
    id: 4242424242424242,
    support: "help@example.org",
  };
  expect(await redacted(json)).toEqual(json);
});

test("bare digits count under a name that says what they are, and keys stay apart", async () => {
  expect(
    await redacted({
      phone: "4155550132",
      phones: [{ number: "4155550133", label: "home" }, { number: 4155550134 }],
      card_number: 4242424242424242,
      by: { "a@example.org": 1, "b@example.org": 2 },
    }),
  ).toEqual({
    phone: "****",
    phones: [{ number: "****", label: "home" }, { number: "****" }],
    card_number: "424****4242",
    by: { "****": 1, "**** (2)": 2 },
  });
});

test("a personal field is masked by name or place, and wherever its value is repeated", async () => {
  const json = {
    note: "Visit Example Person at 1 High Street",
    full_name: "Example Person",
    home: { street: "1 High Street" },
  };
  expect(await redacted(json)).toEqual({ note: "Visit **** at ****", full_name: "****", home: { street: "****" } });
});

test("an update offers no reveal, keeps the history masked, and is undone to the real value", async () => {
  let record: Record<string, string> = { name: "Wait... ask old@example.org", status: "active" };
  // This upstream tidies what it is sent, as many do with an address.
  shop.upstream.answer(({ method, json }) => {
    if (method === "PATCH") record = { ...record, ...json, name: json.name.replace("NEW", "new") };
    return { json: record };
  });
  const client = await connect(shop.worker);
  const update = await client.call("update_campaign", { id: "1", body: { name: "NEW@example.org" } });
  expect([update.data.name, update.notes]).toEqual(["****", expect.not.stringContaining("secret")]);
  expect((await client.call("toolweir_history")).raw).not.toContain("example.org");
  const undone = await client.call("toolweir_undo", { action: update.outcome.action, apply: true });
  expect([undone.isError, undone.raw.includes("example.org")]).toEqual([false, false]);
  expect(shop.upstream.writes.at(-1)?.json).toEqual({ name: "Wait... ask old@example.org" });
});

test("a create that returns personal data offers no reveal", async () => {
  shop.upstream.answer(() => ({ status: 201, json: { full_name: "Example Person", email: "jo@example.org" } }));
  const { data, notes } = await (await connect(shop.worker)).call("ping", { body: {} });
  expect([data, notes]).toEqual([{ full_name: "****", email: "****" }, expect.not.stringContaining("secret")]);
});
