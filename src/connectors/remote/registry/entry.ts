import * as z from "zod";
import { oneLine } from "../../../lib/text.ts";

/** `namespace/name`, as the registry's own schema has it. No connector's id has a slash. */
const NAME = /^[a-z\d][a-z\d.-]{0,99}\/[\w.-]{1,99}$/i;
const OFFICIAL = "io.modelcontextprotocol.registry/official";

const short = z.string().max(2000);
const input = z.object({
  value: short.nullish(),
  default: short.nullish(),
  isRequired: z.boolean().nullish(),
  isSecret: z.boolean().nullish(),
});
const variables = z.record(z.string(), input).nullish();
const templated = input.extend({ variables });
const header = templated.extend({ name: short });
const remote = z.object({ type: short, url: short, variables, headers: z.array(header).max(20).nullish() });
const listedPackage = z.object({
  registryType: short,
  identifier: short,
  version: short.nullish(),
  transport: z.object({ type: short }).nullish(),
  packageArguments: z
    .array(templated.extend({ type: short.nullish(), name: short.nullish() }))
    .max(50)
    .nullish(),
  environmentVariables: z.array(header).max(100).nullish(),
});
const row = z.object({
  server: z.object({
    name: z.string().regex(NAME),
    title: z.string().nullish(),
    description: z.string().nullish(),
    remotes: z.array(z.unknown()).nullish(),
    packages: z.array(z.unknown()).nullish().catch([]),
  }),
  _meta: z.object({ [OFFICIAL]: z.object({ status: z.string().nullish() }).nullish() }).nullish(),
});

export type Remote = z.infer<typeof remote>;
export type Input = z.infer<typeof templated>;
export type ListedPackage = z.infer<typeof listedPackage>;
export type Header = z.infer<typeof header>;

/** One server in the registry. Anyone can publish one, so nothing in it is trusted. */
export interface RegistryEntry {
  name: string;
  title: string;
  description: string;
  deprecated: boolean;
  remotes: Remote[];
  packages: ListedPackage[];
}

export function isRegistryName(name: string): boolean {
  return NAME.test(name);
}

/**
 * Reads one row of the registry. A deleted or malformed row gives `undefined`, so that it does not spoil the rest of
 * its page.
 */
export function readEntry(json: unknown): RegistryEntry | undefined {
  const { data } = row.safeParse(json);
  const status = data?._meta?.[OFFICIAL]?.status;
  if (!data || status === "deleted") return undefined;
  const { name, title, description, remotes, packages } = data.server;
  return {
    name,
    title: oneLine(title ?? "", 60),
    description: oneLine(description ?? "", 200),
    deprecated: status === "deprecated",
    remotes: (remotes ?? []).slice(0, 10).flatMap((each) => remote.safeParse(each).data ?? []),
    packages: (packages ?? []).slice(0, 10).flatMap((each) => listedPackage.safeParse(each).data ?? []),
  };
}
