import * as z from "zod";
import { isLocalhost } from "../../lib/hosts.ts";
import { isObject } from "../../lib/json.ts";
import { PERSONAL_KINDS } from "../../lib/redaction/personal.ts";
import { conditionProblem } from "../../lib/results/select.ts";
import { authConflicts } from "./auth-conflicts.ts";
import { conflicts, signInConflicts } from "./conflicts.ts";
import { problemsWith } from "./explain.ts";
import { DEFAULT_LIMITS } from "./limits.ts";
import type {
  ClientCredentials,
  Config,
  Confirm,
  ConnectorConfig,
  LocalProgram,
  OAuthClient,
  SignIn,
  ToolRules,
} from "./types.ts";

/** Fails to compile when a key is added to the types and not here. */
type Shape<Type> = Record<keyof Type, z.ZodType>;

const strict = z.strictObject;

function optional<Keys extends z.ZodRawShape>(shape: Keys): { [Key in keyof Keys]: z.ZodOptional<Keys[Key]> } {
  return z.object(shape).partial().shape;
}

function checkExpression(value: string | false, context: z.RefinementCtx): void {
  const problem = value && conditionProblem(value);
  if (problem) context.addIssue(problem);
}

const text = z.string().min(1, "must not be empty");
const texts = z.array(text);
const expression = text.describe("a JMESPath as text");
const flag = z.boolean();
const count = z.number().int().positive().describe("a whole number");
const hook = z.custom((value) => typeof value === "function", "must be a function").describe("a function");
const object = z.custom(isObject, "must be an object").describe("an object");
const json = z.custom((value) => z.json().safeParse(value).success, "must be a JSON value").describe("JSON");
const effect = z.enum(["read", "write", "destructive"]);
const surface = z.enum(["direct", "lean"]);
const toolName = z.string().regex(/^[a-z0-9_]{1,48}$/, "must be 1 to 48 of a-z, 0-9 and _");
const argumentName = z.string().regex(/^[\w.-]{1,64}$/, "must be 1 to 64 letters, digits, _, . or -");
const variable = z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, such as ACME_KEY");
const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, "must be a header name");
const headerValue = z.string().regex(/^[\t\x20-\x7e]*$/, "must be one line of ASCII");
const url = z.string().refine((value) => {
  const parsed = URL.parse(value);
  return parsed !== null && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password;
}, "must be an http or https URL with no user name or password");
const origin = z
  .string()
  .regex(/^(?:\*|[a-z][a-z\d+.-]*:\/\/[^/?#\s]+\/?)$/i, "must be an origin, such as https://app.example.com");
const host = z.string().regex(/^[^/\s]+$/, "must be a host name, such as mcp.example.com");

const secret = strict({ secret: variable });
const scopes = z.array(z.string().regex(/^[!#-[\]-~]+$/, "must be one scope, with no spaces"));
const endpoint = z
  .string()
  .refine(
    (value) => /^\/(?![/\\])\S*$/.test(value) || url.safeParse(value).success,
    "must be an http or https URL, or a path that starts with /",
  );

const orSecret = (plain: z.ZodType) => z.union([plain, secret]);
const placements = [
  strict({ header: headerName, value: orSecret(headerValue) }),
  strict({ basic: strict({ user: orSecret(z.string()), password: orSecret(z.string()) }) }),
  strict({ query: text, value: orSecret(text).optional() }),
] as const;

const authForms = [
  ...placements,
  strict({ clientCredentials: strict(optional({ tokenUrl: endpoint, scopes } satisfies Shape<ClientCredentials>)) }),
  strict({
    oauth: strict({
      clientId: text,
      ...optional({ clientSecret: secret, scopes, authorizeUrl: endpoint, tokenUrl: endpoint } satisfies Shape<
        Omit<OAuthClient, "clientId">
      >),
    }),
  }),
] as const;

const confirm = strict(
  optional({
    when: z.enum(["destructive", "writes", "never"]),
    by: z.enum(["caller", "person", "owner"]),
    fields: texts,
    only: hook,
  } satisfies Shape<Confirm>),
);

const budget = strict(optional({ daily: text, lifetime: text, current: text, unit: z.enum(["currency", "micros"]) }));

/** Checked before a rule's form, which would only call one of the two keys unknown. */
const oneTreatment = z
  .unknown()
  .refine(
    (rule) => !(isObject(rule) && "remove" in rule && "personal" in rule),
    "takes remove or personal, and not both. A field that is removed needs no mask",
  );

/** `field` is how a rule in its long form names what it is about. */
const redactRules = <Field extends z.ZodRawShape>(field: Field) =>
  z.array(
    oneTreatment.pipe(
      z.union([text, strict({ ...field, remove: z.literal(true) }), strict({ ...field, personal: z.literal(true) })]),
    ),
  );

const rules = optional({
  force: z.record(text, json),
  hide: texts,
  defaults: z.record(text, json),
  redact: redactRules({ path: text }),
  unmask: texts,
  secretArguments: texts,
  showOnce: z.union([flag, texts.describe("a list of paths")]),
  confirm: z.union([flag, confirm]),
  guard: hook,
  preview: hook,
  budget: z
    .union([z.literal(false), budget])
    .refine((value) => !value || value.daily || value.lifetime, "needs daily or lifetime"),
  undo: z.union([
    z.literal(false),
    hook,
    strict({ tool: text, ...optional({ arguments: object, caveats: texts, change: object }) }),
  ]),
  repeatable: flag,
  failWhen: z.union([z.literal(false), expression]).superRefine(checkExpression),
  paginate: strict({ query: text, items: z.string(), more: text, maxPages: count }),
  present: hook,
} satisfies Shape<ToolRules>);

const operation = strict({
  ...optional({ name: toolName, description: text, effect, arguments: z.record(argumentName, text) }),
  ...rules,
});

const codeTool = strict({
  ...rules,
  name: toolName,
  description: text,
  input: object,
  effect,
  ...optional({ title: text, tags: texts, internal: flag, request: hook, run: hook }),
}).refine((tool) => !tool.request !== !tool.run, "needs either request or run, and not both");

const prompt = strict({
  name: text,
  description: text,
  arguments: z.array(strict({ name: text, description: text, required: flag.optional() })).optional(),
  text: hook,
});

/** The system cannot pass a NUL to a program, and Node's own complaint would quote the value. */
const word = z.string().regex(/^[^\0]*$/, "must not hold a NUL character");

const program = strict({
  command: word.min(1, "must not be empty"),
  ...optional({
    args: z.array(word),
    env: z.record(z.string().regex(/^[^=\0]+$/, "must be the name of a variable"), word),
    cwd: word.min(1, "must not be empty"),
  } satisfies Shape<Omit<LocalProgram, "command">>),
});

const packagePattern = z
  .string()
  .regex(/^@?[\w.*/-]+(?:@[\w.*+-]+)?$/, "must be an npm package's name, such as @acme/* or acme-mcp@1.2.0");

const connector = strict({
  id: z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, "must be up to 64 letters, digits, _ or -"),
  ...optional({
    prefix: z.string().regex(/^[a-z0-9_]{0,24}$/, "must be up to 24 of a-z, 0-9 and _"),
    names: z.literal("short"),
    surface,
    openapi: z.union([text.describe("a path, a URL"), object.describe("the parsed description")]),
    mcp: z.union([url.describe("a URL"), program]),
    baseUrl: url.refine((value) => !/[?#]/.test(value), "must have no query or fragment"),
    baseUrlEnv: variable,
    allowOrigins: z.array(url),
    credential: z.union([z.enum(["caller", "vault", "none", "signIn"]), secret]),
    auth: z.union([...authForms, z.array(z.union(authForms)).min(1, "must not be empty").describe("a list of these")]),
    sign: hook,
    binding: variable,
    keyHeader: headerName,
    keyEnv: variable,
    verify: strict({
      route: z
        .string()
        .regex(/^(?:GET|HEAD|POST) \/[^\s{}]*$/, 'must be a route with no parameters, such as "GET /me"'),
      tenant: text.optional(),
      owner: text.superRefine(checkExpression).optional(),
      optional: z.boolean().optional(),
    }),
    anonymous: strict({ key: text, ...optional({ auth: z.union(placements), ifEnv: variable }) }),
    headers: z.record(headerName, headerValue),
    forwardHeaders: z.array(headerName),
    redact: redactRules({ name: text }),
    personalData: z.array(z.enum(PERSONAL_KINDS)),
    unmask: texts,
    confirm,
    confirmAlias: argumentName,
    expose: z.enum(["all", "listed"]),
    timeoutMs: count,
    idempotencyHeader: headerName,
    undoCreates: flag,
    strictBody: flag,
    trustHints: flag,
    errorPrefix: z.string(),
    failWhen: expression.superRefine(checkExpression),
    operations: z.record(text, z.union([z.literal(false), operation])),
    tools: z.array(codeTool),
    prompts: z.array(prompt),
    instructions: z.string(),
    variables: z.array(variable),
    failure: hook,
    present: hook,
    guard: hook,
    notice: hook,
    serve: hook,
    localUnlessEnv: variable,
  } satisfies Shape<Omit<ConnectorConfig, "id">>),
});

const signIn = strict({
  issuer: url.refine((value) => {
    const parsed = URL.parse(value);
    return (
      !parsed ||
      ((parsed.protocol === "https:" || isLocalhost(parsed.hostname)) && !/[?#]|\/\.well-known\//.test(value))
    );
  }, "must be the provider's https URL, with no query and no /.well-known"),
  clientId: text,
  ...optional({
    clientSecret: secret,
    scopes,
    tenant: text.superRefine(checkExpression),
    owner: text.superRefine(checkExpression),
    audience: text,
  } satisfies Shape<Omit<SignIn, "issuer" | "clientId">>),
});

const config = strict({
  connectors: z.array(connector),
  ...optional({
    name: text,
    version: text,
    surface,
    strategy: text,
    reminder: flag,
    hosts: z.array(host),
    origins: z.array(origin),
    limits: strict(optional(Object.fromEntries(Object.keys(DEFAULT_LIMITS).map((key) => [key, count])))),
    registry: strict({ url, ...optional({ allowHosts: z.array(host), allowPackages: z.array(packagePattern) }) }),
    oauth: flag,
    signIn,
    keyInQuery: flag,
    secretsInChat: flag,
    auditReads: flag,
    scripts: flag,
    logKeyedUrls: flag,
  } satisfies Shape<Omit<Config, "connectors">>),
});

/** Everything wrong with a config, each as `where: what`. */
export function configProblems(value: unknown): string[] {
  const problems = problemsWith(config, value);
  if (problems.length > 0) return problems;
  const { connectors, registry } = value as Config;
  if (connectors.length === 0 && !registry) return ["connectors: needs at least one connector"];
  return [
    ...connectors.flatMap((each, index) =>
      conflicts(each, connectors).map((problem) => `connectors[${index}]: ${problem}`),
    ),
    ...connectors.flatMap((each, index) =>
      authConflicts(each).map((problem) => `connectors[${index}].auth: ${problem}`),
    ),
    ...signInConflicts(value as Config),
  ];
}
