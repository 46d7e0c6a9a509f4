import { loadDescription } from "../../compile/openapi/load.ts";
import { textOf } from "../../compile/openapi/nodes.ts";
import { objectOf } from "../../lib/json.ts";
import { type Source, slug } from "../source.ts";

/** Words of a title that say what kind of document it is, and not whose API. */
const BOILERPLATE =
  /\b(?:open ?api|swagger|rest(?:ful)?|https?|json|apis?|docs?|documentation|reference|spec(?:ification)?|definition|schema|official|the|for|proto|beta)\b/g;
/** `v2`, `2.1`, `version 3`, a date, or a number after "API". The 53 of "Route 53" stays. */
const VERSION = /\b(?:v(?:ersion)?[ .]?\d|\d+[.-]\d|(?<=api )\d)[\w.-]*/g;
/** What frameworks and templates call an API until someone names it. */
const GENERIC =
  /^(?:(?:fast|fastify|ninja|nest|nestjs|litestar|my|your|project|title|untitled|default|sample|example|test|generated|new|web|app|application\d*|webapplication\d*|service|server|backend|public|toolweir|\d+)(?:-|$))*$/;

/**
 * The source as a new project should have it, with short names and an id from the API's title. `dev` has neither, since
 * its stored state depends on the names and the id that it has always used.
 */
export async function forNewProject(source: Source): Promise<Source> {
  const { plan, upstream, fetchReferences } = source;
  if (!plan?.openapi || plan.api) return source;
  const { root } = await loadDescription(plan.openapi, process.cwd(), fetchReferences ?? false);
  const id = idOfTitle(textOf(objectOf(root.info).title)) ?? plan.id;
  return { plan: { ...plan, id, names: "short" }, upstream, fetchReferences };
}

/** "Acme Billing API v2.1" gives `acme-billing`. A title that is generic, or not in Latin letters, gives nothing. */
export function idOfTitle(title: string): string | undefined {
  const plain = title.normalize("NFKD").replace(/\p{M}|['’]s\b/gu, "");
  if (/(?![a-z])\p{L}/iu.test(plain)) return undefined;
  const ids = plain
    .replace(/(?<=[a-z]{3})(?<![Oo]pen)(?:API|Api)\b/g, "")
    .toLowerCase()
    .replaceAll("_", " ")
    .split(/\s[-–—+]\s|[:|(,]/)
    .map((part) => part.replace(VERSION, " ").replace(BOILERPLATE, " "))
    .map((part) => slug([...new Set(part.match(/[a-z\d]+/g))].join(" ")));
  return ids.find((id) => !GENERIC.test(id));
}
