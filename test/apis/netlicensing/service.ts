import { randomUUID } from "node:crypto";
import type { Answer, Seen } from "../../support/upstream.ts";

type Properties = Record<string, string>;
type Account = Record<string, Map<string, Properties>>;

export const BASE_PATH = "/core/v2/rest";

const TYPES: Properties = {
  product: "Product",
  productmodule: "ProductModule",
  licensetemplate: "LicenseTemplate",
  licensee: "Licensee",
  license: "License",
  bundle: "Bundle",
  token: "Token",
  transaction: "Transaction",
  paymentmethod: "PaymentMethod",
};

/** For each collection, the ones that point at it and the property they do it with. */
const CHILDREN: Record<string, Properties> = {
  product: { productmodule: "productNumber", licensee: "productNumber" },
  productmodule: { licensetemplate: "productModuleNumber" },
  licensetemplate: { license: "licenseTemplateNumber" },
  licensee: { license: "licenseeNumber" },
};

const REFERENCE: Record<string, object[]> = {
  licensingModels: [item("LicensingModelProperties", { name: "Subscription" })],
  licenseTypes: [item("LicenseType", { name: "FEATURE" })],
  countries: [item("Country", { code: "DE", vatPercent: "19" })],
};

export function item(type: string, properties: Properties, list: object[] = []) {
  return { type, ...nested("", properties, list), name: undefined };
}

export function nested(name: string, properties: Properties, list: object[] = []) {
  return { name, property: Object.entries(properties).map(([name, value]) => ({ name, value })), list };
}

export function reply(items: object[], paging: object = {}, info: object[] = []) {
  return { signature: null, infos: { info }, items: { item: items, ...paging }, ttl: null };
}

export const error = (id: string, value: string) => ({ id, type: "ERROR", value });

class Rejected extends Error {
  readonly answer: Answer;
  constructor(id: string, value: string, status = 400) {
    super(value);
    this.answer = { status, json: { ...reply([], {}, [error(id, value)]), items: null } };
  }
}

/** A small NetLicensing that keeps one account for each credential, and is as strict on the wire as the real one is said to be. */
export function createService() {
  const accounts = new Map<string, Account>();

  function accountOf(credential: string): Account {
    if (!accounts.has(credential)) {
      accounts.set(credential, Object.fromEntries(Object.keys(TYPES).map((name) => [name, new Map()])));
    }
    return accounts.get(credential)!;
  }

  function handle({ method, url, headers, text }: Seen): Answer {
    const credential = atob(headers.authorization?.match(/^Basic (.+)/)?.[1] ?? "");
    if (!/^(apiKey:.+|demo:demo)$/.test(credential)) return { status: 401, body: "Unauthorized" };
    if (headers.accept !== "application/json") return { body: "<netlicensing/>" };
    if (text && !headers["content-type"]?.startsWith("application/x-www-form-urlencoded")) return { status: 415 };
    const { pathname, searchParams } = new URL(url, "http://127.0.0.1");
    const segments = pathname.slice(BASE_PATH.length + 1).split("/");
    const form = Object.fromEntries(new URLSearchParams(text));
    try {
      return route(accountOf(credential), method, segments.map(decodeURIComponent), searchParams, form);
    } catch (thrown) {
      if (thrown instanceof Rejected) return thrown.answer;
      throw thrown;
    }
  }

  return { handle, account: (key: string) => accountOf(`apiKey:${key}`) };
}

function route(account: Account, method: string, path: string[], query: URLSearchParams, form: Properties): Answer {
  const [name = "", number, action] = path;
  if (name === "utility") return { json: reply(REFERENCE[number!]!, { pagenumber: null, hasnext: null }) };
  if (!account[name]) return { status: 404, body: "Not Found" };
  const one = (entity: Properties) => ({ json: reply([item(TYPES[name]!, entity)]) });
  if (number === undefined) return method === "GET" ? list(account, name, query) : one(create(account, name, form));

  const entity = find(account, name, number);
  if (action === "validate") return validate(account, entity, form);
  if (action === "transfer") return transfer(account, number, form);
  if (action === "obtain") {
    const templates = entity.licenseTemplateNumbers!.split(",");
    const licenses = templates.map((licenseTemplateNumber) =>
      create(account, "license", { ...form, licenseTemplateNumber }),
    );
    return { json: reply(licenses.map((license) => item("License", license))) };
  }
  if (method === "DELETE") return remove(account, name, number, query.get("forceCascade") === "true");
  return one(method === "POST" ? Object.assign(entity, stored(form)) : entity);
}

function find(account: Account, name: string, number = ""): Properties {
  const entity = account[name]!.get(number);
  if (!entity) throw new Rejected("NotFoundException", `${TYPES[name]} ${number} does not exist`);
  return entity;
}

function where(account: Account, name: string, wanted: Properties): Properties[] {
  const all = [...account[name]!.values()];
  return all.filter((entity) => Object.entries(wanted).every(([key, value]) => entity[key] === value));
}

/** Any query parameter but `filter` is ignored. */
function list(account: Account, name: string, query: URLSearchParams): Answer {
  const pairs = query.get("filter")?.split(";") ?? [];
  const { page = "0", items = "100", ...wanted } = Object.fromEntries(pairs.map((pair) => pair.split("=")));
  const found = where(account, name, wanted);
  const shown = found.slice(page * items, page * items + Number(items));
  const pages = Math.ceil(found.length / items);
  const paging = {
    pagenumber: page,
    itemsnumber: `${shown.length}`,
    totalpages: `${pages}`,
    totalitems: `${found.length}`,
    hasnext: `${Number(page) + 1 < pages}`,
  };
  return {
    json: reply(
      shown.map((entity) => item(TYPES[name]!, entity)),
      paging,
    ),
  };
}

function stored(form: Properties): Properties {
  if (form.price && !form.currency) throw new Rejected("MalformedRequestException", "A price needs a currency");
  return {
    ...form,
    ...(form.price && { price: Number(form.price).toFixed(2) }),
    ...(form.startDate && { startDate: new Date(form.startDate).toISOString() }),
  };
}

function create(account: Account, name: string, form: Properties): Properties {
  const entity: Properties = { number: randomUUID(), active: "true", ...stored(form) };
  if (account[name]!.has(entity.number!)) throw new Rejected("DuplicateEntityException", "The number is taken");
  for (const [parent, children] of Object.entries(CHILDREN)) {
    if (children[name]) find(account, parent, form[children[name]]);
  }
  if (name === "license") {
    entity.productModuleNumber = find(account, "licensetemplate", form.licenseTemplateNumber).productModuleNumber!;
  }
  if (form.tokenType === "SHOP") entity.shopURL = `https://shop.example/?shoptoken=${entity.number}`;
  account[name]!.set(entity.number!, entity);
  return entity;
}

function remove(account: Account, name: string, number: string, cascade: boolean): Answer {
  for (const [child, property] of Object.entries(CHILDREN[name] ?? {})) {
    for (const entity of where(account, child, { [property]: number })) {
      if (!cascade) throw new Rejected("IllegalOperationException", `${TYPES[name]} ${number} has children`);
      remove(account, child, entity.number!, true);
    }
  }
  account[name]!.delete(number);
  return { status: 204 };
}

function transfer(account: Account, to: string, { sourceLicenseeNumber = "" }: Properties): Answer {
  if (find(account, "licensee", sourceLicenseeNumber).markedForTransfer !== "true") {
    throw new Rejected("IllegalOperationException", "The source is not marked for transfer");
  }
  for (const license of where(account, "license", { licenseeNumber: sourceLicenseeNumber }))
    license.licenseeNumber = to;
  account.licensee!.delete(sourceLicenseeNumber);
  return { status: 204 };
}

function validate(account: Account, licensee: Properties, form: Properties): Answer {
  if (form.dryRun !== "true") licensee.validations = `${Number(licensee.validations ?? 0) + 1}`;
  const verdicts = where(account, "productmodule", { productNumber: licensee.productNumber! }).map((module) => {
    const held = { licenseeNumber: licensee.number!, productModuleNumber: module.number!, active: "true" };
    return item("ProductModuleValidation", {
      productModuleNumber: module.number!,
      licensingModel: module.licensingModel!,
      valid: `${where(account, "license", held).length > 0}`,
    });
  });
  return { json: { ...reply([item("Licensee", licensee), ...verdicts]), ttl: "2030-01-01T00:00:00Z" } };
}
