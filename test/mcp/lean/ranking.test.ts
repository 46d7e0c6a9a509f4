import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type Searchable, ToolIndex } from "../../../src/mcp/lean/search/index.ts";

function rest(line: string): Searchable {
  const [name, route, title] = line.split(" | ") as [string, string, string];
  const effect = route.startsWith("GET") ? "read" : route.startsWith("DELETE") ? "destructive" : "write";
  return { name, route, title, description: title, tags: [], effect };
}

const remote = (name: string, description: string): Searchable => ({
  name,
  title: "",
  description,
  tags: [],
  effect: "write",
});

const shop = new ToolIndex(
  [
    "create_order_note | POST /orders/{id}/notes | Add a note to an order",
    "list_order_notes | GET /orders/{id}/notes | List an order's notes",
    "delete_order_note | DELETE /orders/{id}/notes/{note} | Delete an order's note",
    "list_user_orders | GET /users/{id}/orders | List a user's orders",
    "list_own_orders | GET /user/orders | List the orders of the authenticated user",
    "list_orders | GET /orders | List orders",
    "get_order | GET /orders/{id} | Get an order",
    "create_order | POST /orders | Create an order",
    "post_order | POST /orders/{id} | Update an order",
    "delete_order | DELETE /orders/{id} | Delete an order",
    "cancel_order | POST /orders/{id}/cancel | Cancel an order",
    "get_user | GET /users/{id} | Get a user",
    "get_current | GET /user | Get the authenticated user",
    "get_org | GET /organizations/{id} | Get an organization",
    "list_policies | GET /policies | List policies",
    "create_return | POST /returns | Create a return",
    "list_returns | GET /returns | List returns",
    "list_giftcards | GET /giftcards | List giftcards",
  ].map(rest),
);

const notebook = new ToolIndex([
  remote("readPage", "Returns a page's text"),
  remote("list-pages", "Returns every page"),
  remote("write_page", "Saves a page, in the order given"),
  remote("delete_page", "Deletes a page"),
]);

test.each([
  ["orders", "list_orders"],
  ["show an order", "get_order"],
  ["place an order", "create_order"],
  ["how do I modify an order?", "post_order"],
  ["rename order 42", "post_order"],
  ["get rid of an order", "delete_order"],
  ["order remove", "delete_order"],
  ["abort an order", "cancel_order"],
  ["comment on an order", "create_order_note"],
  ["what notes does this order have", "list_order_notes"],
  ["my orders", "list_own_orders"],
  ["whoami", "get_current"],
  ["org details", "get_org"],
  ["organisation", "get_org"],
  ["policy", "list_policies"],
  ["add a return", "create_return"],
  ["show returns", "list_returns"],
  ["open orders", "list_orders"],
  ["gift cards", "list_giftcards"],
  ["craete an odrer", "create_order"],
  ["deleteOrder", "delete_order"],
  ["POST_ORDER", "post_order"],
  ["POST /orders/{id}", "post_order"],
])("%s finds %s first", (query, name) => expect(shop.search(query, 1)[0]?.tool.name).toBe(name));

test.each([
  ["show a page", "readPage"],
  ["list all pages", "list-pages"],
  ["remove a page", "delete_page"],
  ["save a page", "write_page"],
])("with no routes or effects to go by, %s finds %s first", (query, name) => {
  expect(notebook.search(query, 1)[0]?.tool.name).toBe(name);
});

test.each([
  ["turn the heater back on", "enable_heater"],
  ["switch my heater off", "disable_heater"],
  ["empty the recycle bin", "delete_trash"],
  ["how many calls do I have left", "get_limit"],
])("with a verb in two parts, or an idiom, %s finds %s first", (query, name) => {
  const home = [
    "get_heater | GET /heater | Get the heater",
    "update_heater | PUT /heater | Update the heater",
    "enable_heater | POST /heater/enable | Enable the heater",
    "disable_heater | POST /heater/disable | Disable the heater",
    "list_trash | GET /trash | List the trash",
    "delete_trash | DELETE /trash | Delete the trash",
    "get_limit | GET /limit | Get the rate limit",
    "count_rooms | GET /rooms/count | Count the rooms",
  ];
  expect(new ToolIndex(home.map(rest)).search(query, 1)[0]?.tool.name).toBe(name);
});

test.each([
  ["remove is_rush from an order", []],
  ["delete the on_behalf_of of an order", []],
  ["remove hasNotes from an order", []],
  ["delete the order's parent_order", []],
  ["remove order_note from an order", ["delete_order_note"]],
  ["delete the big_blue order", ["delete_order"]],
])("a field's name is no record, so of the deletes, %s asks for %j", (query, names) => {
  const deletes = shop.search(query, 20).filter(({ tool }) => tool.effect === "destructive");
  expect(deletes.length).toBeGreaterThan(0);
  expect(deletes.flatMap(({ tool, isUnasked }) => (isUnasked ? [] : tool.name))).toEqual(names);
});

test("scores from two indexes can be merged", () => {
  const best = (index: ToolIndex<Searchable>, query: string) => index.search(query, 1)[0]?.score ?? 0;
  expect(best(shop, "delete an order")).toBeGreaterThan(best(notebook, "delete an order"));
  expect(best(notebook, "read a user's page")).toBeGreaterThan(0);
  expect(best(notebook, "delete a page")).toBeGreaterThan(best(shop, "delete a page"));
});

test.each(["", "  ?! ", "the of", "zebra", "delete a zebra", "constructor __proto__"])("%j finds nothing", (query) => {
  expect(shop.search(query, 5)).toEqual([]);
});

test("any query gives at most the limit, best first, with scores in range", async () => {
  const word = fc.oneof(
    fc.constantFrom("order", "my", "new", "list", "un", "constructor"),
    fc.string({ unit: "binary" }),
  );
  await fc.assert(
    fc.property(fc.array(word), (words) => {
      const scores = shop.search(words.join(" "), 3).map(({ score }) => score);
      expect(scores).toEqual(scores.filter((score) => score >= 0 && score <= 1).sort((a, b) => b - a));
      expect(scores.length).toBeLessThanOrEqual(3);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("finds one tool among 10,000, with a query and a description of a megabyte", () => {
  const tools = Array.from({ length: 10_000 }, (_, n) => rest(`get_item${n} | GET /item${n}/{id} | Get item${n}`));
  const index = new ToolIndex([...tools, remote("long", "x".repeat(1e6))]);
  expect(index.search(`show item7042 ${"padding ".repeat(125_000)}`, 5)[0]?.tool.name).toBe("get_item7042");
});
