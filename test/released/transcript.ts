import type { Called, McpClient } from "../support/mcp.ts";

/** What differs from one run to the next, and what stands in for it. */
const VARYING: [RegExp, string][] = [
  [/127\.0\.0\.1:\d+/g, "127.0.0.1:<port>"],
  [/\b(act_\d+)_[\da-f]{8}\b/g, "$1_<id>"],
  [/\b(cf|task)_[\da-f]{8,}\b/g, "$1_<id>"],
  [/(\/console\/(?:approvals|secrets))\/[\w-]+/g, "$1/<id>"],
  [/("by":\{"key":")[\da-f]{12}/g, "$1<id>"],
  [/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "<time>"],
  [/(Retry after|"retry_after":)( ?)\d+/g, "$1$2<seconds>"],
  [/\b\d+ (ms|s ago)\b/g, "<n> $1"],
];

function normalise(text: string): string {
  return VARYING.reduce((result, [pattern, standIn]) => result.replace(pattern, standIn), text);
}

const fenced = (text: string) => `\`\`\`text\n${text}\n\`\`\``;

/** A Markdown record of calls and their results, with one fence for each block of text that the model is given. */
export class Transcript {
  readonly results: Called[] = [];
  readonly #parts: string[];

  constructor(title: string) {
    this.#parts = [`# ${title}`];
  }

  add(heading: string, ...texts: string[]): void {
    this.#parts.push(`## ${heading}`, ...texts.map(fenced));
  }

  async call(
    heading: string,
    client: McpClient,
    tool: string,
    args: object = {},
    params: object = {},
  ): Promise<Called> {
    const called = await client.call(tool, args, params);
    const { content = [], inputRequests = {} } = called.result;
    const questions = Object.values<any>(inputRequests).flatMap(({ params }) => [
      params.message,
      JSON.stringify(params.requestedSchema),
    ]);
    // Sorted, because the order of an outcome's fields means nothing.
    const outcome = JSON.stringify(called.outcome, Object.keys(called.outcome).sort());
    this.results.push(called);
    this.#parts.push(
      `## ${heading}`,
      `\`${tool} ${JSON.stringify(args)}\``,
      ...[...content.map((block: any) => block.text), ...questions].map(fenced),
      questions.length > 0 ? "The client asks its user." : `${called.isError ? "Error" : "Success"}: \`${outcome}\``,
    );
    return called;
  }

  toString(): string {
    return normalise(`${this.#parts.join("\n\n")}\n`);
  }
}

/** The server's instructions and its tool list. Each argument has a line of its own, so that a diff points at it. */
export async function listing(title: string, client: McpClient): Promise<string> {
  const { instructions } = (await client.request("server/discover")).result;
  const tools = (await client.tools()).flatMap(({ name, description, inputSchema, ...more }) => {
    const { properties = {}, ...schema } = inputSchema;
    const lines = (object: object) =>
      Object.entries(object).map(([key, value]) => `- ${key}: \`${JSON.stringify(value)}\``);
    const args = lines(properties).map((line) => `  ${line}`);
    return [
      `## ${name}`,
      description ?? "(no description)",
      [...lines({ ...more, inputSchema: schema }), ...args].join("\n"),
    ];
  });
  return normalise(`${[`# ${title}`, "## Instructions", fenced(instructions ?? "(none)"), ...tools].join("\n\n")}\n`);
}
