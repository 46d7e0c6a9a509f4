import { type IRequest, IttyRouter } from "itty-router";
import type { Store } from "../../index.ts";
import { editAccount, readAccount } from "./account.ts";
import { create, DemoError, type Fields, find, list, remove, report, setStatus, update } from "./campaigns.ts";

const WEBHOOK_URL = "https://shop.invalid/conversions";

const router = IttyRouter<IRequest, [Store]>()
  .get("/me", async (request) => ({ id: await derived("acct", request, 8), name: "Demo shop", currency: "USD" }))
  .get("/campaigns", async ({ url }, store) => list(await readAccount(store), new URL(url).searchParams))
  .post("/campaigns", async (request, store) => {
    const fields = (await request.json()) as Fields;
    return Response.json(await editAccount(store, (account) => create(account, fields)), { status: 201 });
  })
  .get("/campaigns/:id", async ({ params }, store) => find(await readAccount(store), params.id))
  .patch("/campaigns/:id", async (request, store) => {
    const fields = (await request.json()) as Fields;
    return editAccount(store, (account) => update(account, request.params.id, fields));
  })
  .delete("/campaigns/:id", async ({ params }, store) => {
    await editAccount(store, (account) => remove(account, params.id));
    return new Response(null, { status: 204 });
  })
  .post("/campaigns/:id/pause", ({ params }, store) =>
    editAccount(store, (account) => setStatus(account, params.id, "paused")),
  )
  .post("/campaigns/:id/resume", ({ params }, store) =>
    editAccount(store, (account) => setStatus(account, params.id, "active")),
  )
  .get("/campaigns/:id/report", async ({ params }, store) => report(find(await readAccount(store), params.id)))
  .get("/webhook", async (request, store) => ({
    url: WEBHOOK_URL,
    secret: (await readAccount(store)).secret ?? (await derived("whsec", request, 32)),
  }))
  .post("/webhook/rotate", async (_request, store) => {
    const secret = `whsec_${crypto.randomUUID().replaceAll("-", "")}`;
    await editAccount(store, (account) => Object.assign(account, { secret }));
    return { url: WEBHOOK_URL, secret };
  })
  .all("*", () => {
    throw new DemoError(404, "NOT_FOUND", "No such route");
  });

export async function serve(request: Request, store: Store): Promise<Response> {
  try {
    const answer: unknown = await router.fetch(request, store);
    return answer instanceof Response ? answer : Response.json(answer);
  } catch (error) {
    if (!(error instanceof DemoError)) throw error;
    const { status, code, message, errors } = error;
    const headers = { "x-request-id": `req_${crypto.randomUUID().slice(0, 8)}` };
    return Response.json({ code, message, errors }, { status, headers });
  }
}

/** Derives an id or a secret from the caller's key. It is the same each time, so it need not be stored. */
async function derived(kind: string, request: Request, length: number): Promise<string> {
  const seed = new TextEncoder().encode(`${kind} ${request.headers.get("authorization")}`);
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", seed));
  const hex = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return `${kind}_${hex.slice(0, length)}`;
}
