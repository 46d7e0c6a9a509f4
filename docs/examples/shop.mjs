// A stand-in for the tutorial's API, with one key and one order. It listens on $PORT, or 3000.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const order = { id: "o_1", note: "Leave at the door", refunded: 0, door_code: "4711" };

const routes = {
  "GET /me": () => ({ id: "acme" }),
  "GET /orders/o_1": () => order,
  "PATCH /orders/o_1": ({ note }) => Object.assign(order, { note }),
  "POST /orders/o_1/refunds": ({ amount }) => Object.assign(order, { refunded: order.refunded + amount }),
};

async function answer(request) {
  if (request.headers.authorization !== "Bearer shop-test-key") return [401, { error: "Unknown key" }];
  const route = routes[`${request.method} ${request.url}`];
  return route ? [200, route(JSON.parse((await text(request)) || "{}"))] : [404, { error: "Not found" }];
}

createServer(async (request, response) => {
  const [status, body] = await answer(request).catch(() => [400, { error: "Bad request" }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}).listen(process.env.PORT ?? 3000, "127.0.0.1");
