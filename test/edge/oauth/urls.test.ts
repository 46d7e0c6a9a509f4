import { expect, test } from "vitest";
import { checkedUrl } from "../../../src/connectors/oauth/fetch.ts";

const [PUBLIC, LOCAL] = ["https://mcp.example.com/mcp", "http://127.0.0.1:8000/mcp"];

test.each([
  [PUBLIC, "https://login.example.net/token"],
  [LOCAL, "https://login.example.net/token"],
  [LOCAL, "http://localhost:9000/token"],
  ["https://mcp.internal/mcp", "https://mcp.internal/token"],
])("%s may name %s", (server, url) => {
  expect(checkedUrl(server, url).href).toBe(url);
});

test.each([
  [PUBLIC, "http://login.example.net/token"],
  [PUBLIC, "http://mcp.example.com/token"],
  [PUBLIC, "https://localhost/token"],
  [PUBLIC, "https://localhost./token"],
  [PUBLIC, "https://app.localhost/token"],
  [PUBLIC, "https://127.0.0.1/token"],
  [PUBLIC, "https://0x7f000001/token"],
  [PUBLIC, "https://[::1]/token"],
  [PUBLIC, "https://192.0.2.1/token"],
  [PUBLIC, "https://intranet/token"],
  [PUBLIC, "https://login.internal/token"],
  [PUBLIC, "https://user:password@login.example.net/token"],
  [PUBLIC, "javascript:void(0)"],
  [PUBLIC, "/token"],
  [LOCAL, "http://login.example.net/token"],
  [LOCAL, "ftp://localhost/token"],
])("%s may not name %s", (server, url) => {
  expect(() => checkedUrl(server, url)).toThrow(/not a public https address|cannot be used/);
});
