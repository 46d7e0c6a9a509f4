import { streamOf } from "../../../lib/streams.ts";
import type { Arrival } from "../../http/arrival.ts";
import { httpErrorOf } from "../../http/http-error.ts";
import { dangerouslyUnescaped, type Html, html, type Part } from "./html.ts";
import { heading } from "./parts.ts";
import { pageHeaders, withCookies } from "./responses.ts";
import { SCRIPT } from "./script.ts";
import { STYLES } from "./styles.ts";

export interface Page {
  title: string;
  body: Part;
  /** The rest of the body, which is sent piece by piece as it is made. */
  more?: AsyncIterable<Html>;
  status?: number;
  width?: "narrow" | "medium";
  /** What the top bar shows beside the deployment's name. */
  header?: Part;
  /** Says who is signed in. */
  whose?: Part;
  /** `Set-Cookie` values. */
  cookies?: string[];
  /** URLs elsewhere that a form on this page may be redirected to. Browsers block any other. */
  formTargets?: string[];
}

const MARK = html`<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24" viewBox="0 0 24 24" aria-hidden="true">
<rect width="24" height="24" rx="6" fill="#0f7c85"/>
<path d="M4.5 8H11c4.5 0 2.5 8 7 8h1.5M4.5 12H9v4.5" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

export async function page({ deployment }: Arrival, content: Page): Promise<Response> {
  const { title, body, more, status = 200, width, header, whose, cookies = [], formTargets = [] } = content;
  const { name } = deployment.catalog;
  const start = html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · ${name}</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(MARK.toString())}">
<style>${dangerouslyUnescaped(STYLES)}</style>
</head>
<body>
<a class="skip button" href="#main">Skip to content</a>
<header class="top"><div><a class="brand" href="/">${MARK}<span>${name}</span></a>${header}</div></header>
${whose && html`<p class="whose hint">${whose}</p>`}
<main id="main" class="${width}" tabindex="-1">${body}`;
  const end = html`</main>
<script>${dangerouslyUnescaped(SCRIPT)}</script>
</body>
</html>`;
  async function* pieces(): AsyncGenerator<string> {
    yield start.toString();
    for await (const piece of more ?? []) yield piece.toString();
    yield end.toString();
  }
  const document = more ? streamOf(pieces()) : `${start}${end}`;
  return withCookies(new Response(document, { status, headers: await pageHeaders(formTargets) }), cookies);
}

export async function errorPage(arrival: Arrival, error: unknown): Promise<Response> {
  const { status, message, headers } = httpErrorOf(arrival, "console", error);
  const title = status === 404 ? "Not found" : status >= 500 ? "Something went wrong" : "That did not work";
  const [home, name] = arrival.url.pathname.startsWith("/admin") ? ["/admin", "tenants"] : ["/console", "console"];
  const body = [heading(title, message), html`<p><a class="button" href="${home}">Go to the ${name}</a></p>`];
  const response = await page(arrival, { title, body, status, width: "narrow" });
  for (const [name, value] of Object.entries(headers)) response.headers.set(name, value);
  return response;
}
