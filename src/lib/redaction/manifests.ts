import { isReference } from "./code.ts";
import type { Mark } from "./cover.ts";
import type { SecretNames } from "./names.ts";

/** A line's indent with any dash of a list, its key if it has one, and the rest. */
const LINE = /^( *(?:- )?)(?:([\w./"'-]{1,253}):(?: +|$))?(.*)$/gm;
const DEEPEST = 20;

/** A map of YAML that is being read. Its `kind` often comes after its `data`, so the values wait until it ends. */
interface Mapping {
  indent: number;
  key?: string;
  isSecret?: boolean;
  /** The indent of the entries under `data`. A line that is indented further goes on with the entry above it. */
  entries?: number;
  entry?: string;
  values: [start: number, end: number, name: string][];
}

/** Finds the values of each Kubernetes Secret and of Grafana's `secureJsonData` in YAML, whatever their keys are called. */
export function findSecretManifests(text: string, names: SecretNames, mark: Mark): void {
  if (!/kind: ["']?Secret\b|secureJsonData:/.test(text)) return;
  const open: Mapping[] = [];
  const closeFrom = (indent: number): void => {
    while ((open.at(-1)?.indent ?? -1) >= indent) {
      const { isSecret, values } = open.pop() as Mapping;
      if (isSecret) for (const value of values) if (names.treatment(value[2]) !== "unmask") mark(...value);
    }
  };
  for (const { 0: line, 1: lead = "", 2: key, 3: rest = "", index } of text.matchAll(LINE)) {
    if (line.startsWith("---")) closeFrom(0);
    if (line.startsWith("---") || line.trim() === "") continue;
    const indent = lead.length;
    const top = open.at(-1);
    if (top && indent > top.indent && /^(?:data|stringData|secureJsonData)$/.test(top.key ?? "")) {
      top.entries ??= indent;
      const isEntry = indent === top.entries;
      if (isEntry) top.entry = key;
      const value = (isEntry ? rest : line.slice(indent)).trimEnd();
      const start = index + (isEntry ? line.length - rest.length : indent);
      const quote = /^(["']).*\1$/.test(value) ? 1 : 0;
      if (top.entry && !/^(?:[|>][+-]?|""|''|)$/.test(value) && !isReference(value.slice(quote, value.length - quote)))
        top.values.push([start + quote, start + value.length - quote, top.entry]);
      continue;
    }
    closeFrom(lead.endsWith("- ") ? indent : indent + 1);
    if (open.at(-1)?.indent !== indent && open.length < DEEPEST) open.push({ indent, values: [] });
    const mapping = open.at(-1) as Mapping;
    mapping.key = key;
    mapping.entries = undefined;
    if (key === "secureJsonData") mapping.isSecret = true;
    if (key === "kind") mapping.isSecret = /^["']?Secret["']?\s*$/.test(rest);
  }
  closeFrom(0);
}
