const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'" };

export const decode = (markup: string) => markup.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name]!);

export interface Seen {
  status: number;
  headers: Headers;
  /** Where it ended, after any redirects. */
  path: string;
  html: string;
  /** What a person would read in `<main>`. */
  text: string;
  /** The first value of each hidden field. */
  hidden: Record<string, string>;
  /** The text of each `<pre>`. */
  blocks: string[];
}

/** A browser without JavaScript: it keeps cookies, follows redirects and sends forms. */
export function visitor(worker: { url: string }, always: Record<string, string> = {}) {
  const cookies = new Map<string, string>();

  /** One request, with no redirect followed. */
  async function send(
    path: string,
    fields?: Record<string, string>,
    headers: Record<string, string> = {},
    signal?: AbortSignal,
  ) {
    const response = await fetch(new URL(path, worker.url), {
      method: fields ? "POST" : "GET",
      body: fields && new URLSearchParams(fields),
      redirect: "manual",
      signal,
      headers: { cookie: [...cookies].map((pair) => pair.join("=")).join("; "), ...always, ...headers },
    });
    for (const cookie of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(cookie)!;
      if (value) cookies.set(name!, value);
      else cookies.delete(name!);
    }
    return read(path, response);
  }

  async function open(path: string, fields?: Record<string, string>, headers?: Record<string, string>): Promise<Seen> {
    const first = await send(path, fields, headers);
    return first.status === 303 ? send(first.headers.get("location")!) : first;
  }

  /** Sends a form from a page as it was loaded, with its hidden fields. */
  const submit = (page: Seen, fields: Record<string, string> = {}, action = page.path.split("?")[0]!) =>
    open(action, { ...page.hidden, ...fields }, { origin: worker.url, "sec-fetch-site": "same-origin" });

  return {
    cookies,
    send,
    open,
    submit,
    signIn: async (key: string, from = "/console") => submit(await open(from), { key }),
  };
}

async function read(path: string, response: Response): Promise<Seen> {
  const html = await response.text();
  const main = /<main[^>]*>(.*)<\/main>/s.exec(html)?.[1] ?? html;
  const hidden = [...html.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)">/g)].reverse();
  return {
    status: response.status,
    headers: response.headers,
    path,
    html,
    text: decode(main.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ")),
    hidden: Object.fromEntries(hidden.map(([, name, value]) => [name, decode(value!)])),
    blocks: [...html.matchAll(/<pre>\n?(.*?)<\/pre>/gs)].map(([, text]) => decode(text!)),
  };
}

/** Where the first link that reads `text` leads. */
export function hrefOf({ html }: Seen, text: string): string {
  const href = new RegExp(`href="([^"]+)">${text}<span`).exec(html)?.[1];
  if (!href) throw new Error(`There is no link that reads ${text}`);
  return decode(href);
}

/** The text in the page's first `<textarea>`. */
export const draftOn = ({ html }: Seen) => decode(/<textarea[^>]*>\n(.*?)<\/textarea>/s.exec(html)![1]!);

/** The path of the console link in a tool's result. */
export function linkIn(text: string): string {
  const link = /http:\/\/[^/]+(\/console\/[^\s,]+)/.exec(text)?.[1];
  if (!link) throw new Error(`There is no console link in: ${text}`);
  return link;
}
