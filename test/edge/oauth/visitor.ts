export interface Shown {
  status: number;
  headers: Headers;
  html: string;
  /** Where it redirects, or about:blank. */
  location: URL;
}

/** A person at a browser, made of plain requests: it keeps cookies, posts forms and follows no redirect. */
export function visitor(origin: string) {
  const cookies = new Map<string, string>();

  async function open(target: string | URL, init: RequestInit = {}): Promise<Shown> {
    const url = new URL(target, origin);
    const cookie = url.origin === origin ? [...cookies].map((pair) => pair.join("=")).join("; ") : "";
    const response = await fetch(url, { redirect: "manual", ...init, headers: { cookie, ...init.headers } });
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)!;
      cookies.set(name!, value!);
    }
    const { status, headers } = response;
    return {
      status,
      headers,
      html: await response.text(),
      location: new URL(headers.get("location") ?? "about:blank", url),
    };
  }

  /** Opens a page, and posts its CSRF token with `fields`. */
  async function submit(page: string | URL, fields: Record<string, string>, action = page): Promise<Shown> {
    const csrf = /name="csrf" value="(\w+)"/.exec((await open(page)).html)?.[1] ?? "";
    return open(action, { method: "POST", headers: { origin }, body: new URLSearchParams({ csrf, ...fields }) });
  }

  return { open, submit };
}

export type Visitor = ReturnType<typeof visitor>;

export async function signedIn(origin: string, key: string): Promise<Visitor> {
  const person = visitor(origin);
  const { status } = await person.submit("/console/sign-in", { key });
  if (status !== 303) throw new Error(`Signing in to the console gave ${status}`);
  return person;
}
