import { type Command, Option } from "commander";
import { UserError } from "../compile/user-error.ts";
import { OUR_PREFIX } from "../core/keys.ts";
import { digestOf, tenantInKey } from "../edge/auth/key-format.ts";
import { frozenText } from "../state/freeze.ts";
import { secretIdsOf } from "../state/seal.ts";
import { AdminClient } from "./admin-client.ts";
import { httpUrl } from "./options.ts";
import { addUndoOptions, type UndoOptions, undo } from "./undo.ts";

interface Options extends UndoOptions {
  url: string;
  tenant?: string;
  role?: string;
  label?: string;
  key?: string;
  json?: boolean;
  tools?: string;
}

type Job = (admin: AdminClient, options: Options) => Promise<void>;

const TENANT = "a name such as acme, or an id from `tenants list` such as account:42";
const TOKEN_HELP = "\nThe deployment's admin token is read from TOOLWEIR_ADMIN_TOKEN.";
const UNPROVEN =
  "the deployment lists one secret, which may be the old one. Set TOOLWEIR_SECRET here too, to prove that it is not.";
const AS_JSON = ["--json", "print JSON"] as const;

export function addAdminCommands(program: Command): void {
  const keys = program.command("keys").description("issue, list and revoke keys").addHelpText("afterAll", TOKEN_HELP);
  command(keys, "create", "issue a key, and print it this once", createKey)
    .addOption(
      new Option("--role <role>", "an owner can change the rules").choices(["owner", "agent"]).default("agent"),
    )
    .option("--label <text>", "what it is for");
  command(keys, "list", "list one tenant's keys, or everyone's", listKeys).option(...AS_JSON);
  command(keys, "revoke", "revoke a key or an app's grant, within five seconds", revokeKey, "key");

  command(program, "freeze", "refuse the writes of every tenant, or of one, within five seconds", freeze("PUT"))
    .option("--tools <names>", "only these tools, with commas between them")
    .addHelpText("after", TOKEN_HELP);
  command(program, "unfreeze", "lift the freeze of every tenant, or the freezes of one", freeze("DELETE"))
    .option("--tools <names>", "only from these tools")
    .addHelpText("after", TOKEN_HELP);

  const tenants = program
    .command("tenants")
    .description("list, suspend, roll back, export, erase and reseal tenants")
    .addHelpText("afterAll", TOKEN_HELP);
  command(tenants, "list", "list every tenant", listTenants, "none").option(...AS_JSON);
  command(tenants, "suspend", "refuse all of a tenant's requests, and keep its data", suspension("PUT", "Suspended"));
  command(tenants, "resume", "lift a suspension", suspension("DELETE", "Resumed"));
  addUndoOptions(
    command(tenants, "undo", "plan to undo the actions that the filters match, newest first", (admin, options) =>
      undo(admin, tenantIn(options), options),
    ),
  ).option(...AS_JSON);
  command(tenants, "export", "print a tenant's settings and history as JSON Lines, with no secrets", exportTenant);
  command(tenants, "erase", "delete a tenant's keys, credentials, rules and history for good", erase);
  command(tenants, "reseal", "seal one tenant's data, or everyone's, with the newest TOOLWEIR_SECRET", reseal);
}

/**
 * Adds a command that calls the operator's API. `subject` is its argument, and a tenant may be given as a flag instead.
 */
function command(
  parent: Command,
  name: string,
  description: string,
  job: Job,
  subject: "tenant" | "key" | "none" = "tenant",
): Command {
  const added = parent.command(name).description(description).requiredOption("--url <url>", "the deployment", httpUrl);
  if (subject !== "none")
    added
      .argument(`[${subject}]`, subject === "key" ? "the key, or its id" : TENANT)
      .option("--tenant <tenant>", TENANT);
  return added.action(() => {
    const options = added.opts<Options>();
    const [given] = added.args;
    if (subject !== "none" && given !== undefined) {
      if ((options[subject] ?? given) !== given) throw new UserError(`Name one ${subject}, not two.`);
      options[subject] = given;
    }
    return job(new AdminClient(options.url), options);
  });
}

function tenantIn({ tenant }: Options): string {
  if (tenant === undefined) throw new UserError(`Name a tenant with --tenant: ${TENANT}.`);
  return tenant;
}

async function createKey(admin: AdminClient, options: Options): Promise<void> {
  const { role, label } = options;
  console.log((await admin.json<{ key: string }>("POST", [tenantIn(options), "keys"], { role, label })).key);
}

async function listKeys(admin: AdminClient, { tenant, json }: Options): Promise<void> {
  print(await admin.keys(tenant), ["id", "tenant", "role", "created_at", "label"], json);
}

/** Revokes a key. One given whole is turned into its id first, so that the key is in no URL and no log. */
async function revokeKey(admin: AdminClient, options: Options): Promise<void> {
  const given = options.key?.trim();
  if (!given) throw new UserError("Name the key to revoke, or its id from `keys list`.");
  const isKey = given.startsWith(OUR_PREFIX);
  if (isKey ? !tenantInKey(given) : !/^[\da-f]{16}$/.test(given))
    throw new UserError("That is neither a whole key nor an id from `keys list`.");
  const id = isKey ? (await digestOf(given)).id : given;
  const tenant =
    options.tenant ?? tenantInKey(given) ?? (await admin.keys(undefined)).find((key) => key.id === id)?.tenant;
  if (tenant === undefined)
    throw new UserError(
      `There is no key ${id}. If it is an app's, name its tenant with --tenant. Otherwise it may have been revoked already.`,
    );
  const done = await admin.json<{ tenant: string }>("DELETE", [tenant, "keys", id]);
  console.log(`Revoked ${id} of ${done.tenant}.`);
}

async function listTenants(admin: AdminClient, { json }: Options): Promise<void> {
  const rows = await Array.fromAsync(admin.tenants());
  if (json) return print(rows, [], true);
  const shown = rows.map((row) => ({
    ...row,
    state: row.suspended ? "suspended" : row.frozen?.length ? "frozen" : "active",
  }));
  print(shown, ["id", "state", "created_at", "keys", "credentials", "hash"], false);
  if (admin.frozenEverywhere.length > 0)
    console.error(`Frozen for every tenant: ${frozenText(admin.frozenEverywhere)}.`);
}

function freeze(method: "PUT" | "DELETE"): Job {
  return async (admin, options) => {
    const { tenant, frozen, warning } = await admin.freeze(method, options.tenant, options.tools);
    const lifted = tenant
      ? `${tenant} has no freeze of its own.`
      : "The freeze of all tenants is lifted. Any that was frozen by itself still is: see `tenants list`.";
    console.log(frozen.length > 0 ? `Frozen for ${tenant ?? "every tenant"}: ${frozenText(frozen)}.` : lifted);
    if (warning) console.error(warning);
  };
}

function suspension(method: "PUT" | "DELETE", done: string): Job {
  return async (admin, options) => {
    const { tenant } = await admin.json<{ tenant: string }>(method, [tenantIn(options), "suspension"]);
    console.log(`${done} ${tenant}.`);
  };
}

async function exportTenant(admin: AdminClient, options: Options): Promise<void> {
  const { body } = await admin.send("GET", [tenantIn(options), "export"]);
  for await (const chunk of body ?? []) process.stdout.write(chunk);
}

async function erase(admin: AdminClient, options: Options): Promise<void> {
  console.log(`Erased ${(await admin.json<{ tenant: string }>("DELETE", [tenantIn(options)])).tenant}.`);
}

/**
 * Seals stored data again under the current secret. It fails unless all of it was, because success tells the operator
 * to drop the old secret.
 */
async function reseal(admin: AdminClient, { tenant }: Options): Promise<void> {
  const ids = tenant === undefined ? (await Array.fromAsync(admin.tenants())).map(({ id }) => id) : [tenant];
  const problems: string[] = [];
  let values = 0;
  const [given] = await secretIdsOf({ TOOLWEIR_SECRET: process.env.TOOLWEIR_SECRET ?? "" });
  // Each request may reach another isolate, so all are held to the secret that the first one used.
  let newest = given;
  for (const id of ids) {
    try {
      const done = await admin.reseal(id, newest);
      newest ??= done.secrets?.[0];
      // A deployment that has not yet heard of the new secret lists only the old one, and reseals with that.
      if (given === undefined && (done.secrets?.length ?? 0) < 2) problems.push(`${id}: ${UNPROVEN}`);
      values += done.resealed;
      if (done.unreadable > 0) problems.push(`${id}: ${done.unreadable} sealed with a secret that is not listed.`);
    } catch (error) {
      if (!(error instanceof UserError) || tenant !== undefined) throw error;
      problems.push(`${id}: ${error.message}`);
    }
  }
  console.log(`Resealed values: ${values}. Tenants: ${ids.length}.${newest ? ` Secret: ${newest}.` : ""}`);
  if (problems.length > 0)
    throw new UserError(["Keep the older secrets in TOOLWEIR_SECRET, and run this again.", ...problems].join("\n"));
}

function print<Row>(rows: Row[], columns: (keyof Row & string)[], json: boolean | undefined): void {
  if (json) {
    console.log(JSON.stringify(rows, null, 2));
    return;
  }
  // An account's id comes from the upstream, so control characters, which a terminal would obey, are replaced.
  const cells = rows.map((row) => columns.map((column) => String(row[column]).replace(/\p{Cc}/gu, "?")));
  const lines = [columns.map((column) => column.toUpperCase()), ...cells];
  const widths = columns.map((_, at) => lines.reduce((widest, line) => Math.max(widest, line[at]?.length ?? 0), 0));
  for (const line of lines)
    console.log(
      line
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}
