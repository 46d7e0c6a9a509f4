import type { Selectors } from "../core/scope.ts";
import type { Arrival } from "./http/arrival.ts";
import { HttpError } from "./http/http-error.ts";

const MOST_NAMES = 500;
const HEADERS = ["surface", "readonly", "toolsets", "tools", "exclude-tools", "elicit"].map((name) => `x-mcp-${name}`);

/**
 * The headers and query parameters that narrow a client's tools. One that cannot be read is an error, because ignoring
 * `readonly=ture` would hand over every write.
 */
export function selectorsOf({ request, url }: Arrival): Selectors {
  const inQuery = url.search !== "";
  if (!inQuery && !HEADERS.some((name) => request.headers.has(name))) return {};
  const given = (header: string, parameter: string): string[] =>
    [request.headers.get(header) ?? [], inQuery ? url.searchParams.getAll(parameter) : []]
      .flat()
      .map((value) => value.trim());
  const [surface] = given("x-mcp-surface", "surface")
    .filter(Boolean)
    .map((value) => value.toLowerCase());
  if (surface !== undefined && surface !== "direct" && surface !== "lean")
    throw new HttpError(400, "surface must be direct or lean.");
  return {
    surface,
    readonly: given("x-mcp-readonly", "readonly")
      .map((value) => isTrue("readonly", value))
      .includes(true),
    elicit: given("x-mcp-elicit", "elicit")
      .map((value) => isTrue("elicit", value))
      .includes(false)
      ? false
      : undefined,
    toolsets: allowed(given("x-mcp-toolsets", "toolsets")),
    tools: allowed(given("x-mcp-tools", "tools")),
    excludeTools: namesIn(given("x-mcp-exclude-tools", "exclude_tools").join(",")),
  };
}

function isTrue(name: string, value: string): boolean {
  if (/^(|true|1|yes|on)$/i.test(value)) return true;
  if (/^(false|0|no|off)$/i.test(value)) return false;
  throw new HttpError(400, `${name} must be true or false.`);
}

/** The names that every given list has, so that a header and a parameter each narrow the other. */
function allowed(values: string[]): string[] | undefined {
  const [first, ...others] = values.map(namesIn).filter((names) => names !== undefined);
  return first?.filter((name) => others.every((names) => names.includes(name)));
}

function namesIn(value: string): string[] | undefined {
  const names = value
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  if (names.length > MOST_NAMES) throw new HttpError(400, `A selector may list at most ${MOST_NAMES} names.`);
  return names.length === 0 ? undefined : names;
}
