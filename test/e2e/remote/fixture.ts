import { setTimeout as sleep } from "node:timers/promises";
import { type Context, type Era, type Fixture, type Method, RpcError, text } from "../../connectors/remote/server.ts";
import { taskFixture } from "./task-fixture.ts";

// What the conformance suite's scenarios describe, for a server of either era.

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAA=";
const IMAGE = { type: "image", data: PNG, mimeType: "image/png" };

const said = (words: string) => ({ type: "text", text: words });
const embedded = (uri: string, words: string) => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: words },
});
const takes = (name: string) => ({ type: "object", properties: { [name]: { type: "string" } }, required: [name] });
const form = (message: string, properties: object = { name: { type: "string" } }) => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const sample = (words: string) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: said(words) }], maxTokens: 100 },
});
const ROOTS = { method: "roots/list", params: {} };
const titled = (...values: string[]) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const OPTIONS = ["option1", "option2", "option3"];

const DRAFT_2020_12 = JSON.parse(`{
  "$schema": "https://json-schema.org/draft/2020-12/schema",
  "type": "object",
  "$defs": { "address": { "$anchor": "addressDef", "type": "object", "properties": { "city": { "type": "string" } } } },
  "properties": { "address": { "$ref": "#/$defs/address" }, "contactMethod": {}, "phone": {}, "email": {} },
  "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
  "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
  "then": { "required": ["phone"] },
  "else": { "required": ["email"] },
  "additionalProperties": false
}`);

const PROMPTS: Record<string, (args: any) => object[]> = {
  test_simple_prompt: () => [said("This is a simple prompt for testing.")],
  test_prompt_with_arguments: ({ arg1, arg2 }) => [said(`Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`)],
  test_prompt_with_embedded_resource: ({ resourceUri }) => [
    embedded(resourceUri, "Embedded resource content for testing."),
    said("Please process the embedded resource above."),
  ],
  test_prompt_with_image: () => [IMAGE, said("Please analyze the image above.")],
  test_input_required_result_prompt: () => [said("A prompt with context.")],
};

const RESOURCES: Record<string, object> = {
  "test://static-text": { mimeType: "text/plain", text: "This is the content of the static text resource." },
  "test://static-binary": { mimeType: "image/png", blob: PNG },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

export function conformanceFixture(era: Era, broadcast: (method: string) => void): Fixture {
  /** Asks in whichever way the era has, and then gives the answers as text. */
  const asking =
    (requests: (params: any, context: Context) => Record<string, any>, state?: string): Method =>
    async (params, context) => {
      const inputRequests = requests(params, context);
      if (era === "legacy") {
        const answers = Object.values(inputRequests).map((each) => context.ask(each.method, each.params));
        return text(await Promise.all(answers));
      }
      const isAnswered = Object.keys(inputRequests).every((key) => params.inputResponses?.[key]);
      if (!isAnswered) return { resultType: "input_required", inputRequests, requestState: state };
      if (params.requestState !== state) throw new RpcError(-32602, "Invalid requestState");
      return text(`state-ok ${JSON.stringify(params.inputResponses)}`);
    };
  const logging: Method = async (_params, { notify }) => {
    for (const data of ["Tool execution started", "Tool processing data", "Tool execution completed"]) {
      notify("notifications/message", { level: "info", data });
      await sleep(50);
    }
    return text("Logged.");
  };
  const changing =
    (list: string): Method =>
    () => {
      broadcast(`notifications/${list}/list_changed`);
      return text("Changed.");
    };
  const runs: Record<string, Method> = {
    test_simple_text: () => text("This is a simple text response for testing."),
    test_image_content: () => ({ content: [IMAGE] }),
    test_audio_content: () => ({ content: [{ type: "audio", data: WAV, mimeType: "audio/wav" }] }),
    test_embedded_resource: () => ({
      content: [embedded("test://embedded-resource", "This is an embedded resource content.")],
    }),
    test_multiple_content_types: () => ({
      content: [said("Multiple content types test:"), IMAGE, embedded("test://mixed-content-resource", "Mixed.")],
    }),
    test_error_handling: () => ({ ...text("This tool intentionally returns an error for testing"), isError: true }),
    test_tool_with_logging: logging,
    test_logging_tool: logging,
    test_tool_with_progress: async (_params, { progress }) => {
      for (const done of [0, 50, 100]) {
        progress(done, { total: 100 });
        await sleep(50);
      }
      return text("Done.");
    },
    test_trigger_tool_change: changing("tools"),
    test_trigger_prompt_change: changing("prompts"),
    test_missing_capability: (_params, { capabilities }) => {
      if (capabilities.sampling) return text("Sampling is there.");
      throw new RpcError(-32021, "Sampling is required", { requiredCapabilities: { sampling: {} } });
    },
    test_sampling: asking((params) => ({ reply: sample(params.arguments.prompt) })),
    test_elicitation: asking((params) => ({
      user: form(params.arguments.message, { username: { type: "string" }, email: { type: "string" } }),
    })),
    test_streaming_elicitation: asking(() => ({ user: form("Who?") })),
    test_elicitation_sep1034_defaults: asking(() => ({
      user: form("Check these.", {
        name: { type: "string", default: "John Doe" },
        age: { type: "integer", default: 30 },
        score: { type: "number", default: 95.5 },
        status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
        verified: { type: "boolean", default: true },
      }),
    })),
    test_elicitation_sep1330_enums: asking(() => ({
      user: form("Choose.", {
        untitledSingle: { type: "string", enum: OPTIONS },
        titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
        legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
        untitledMulti: { type: "array", items: { type: "string", enum: OPTIONS } },
        titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
      }),
    })),
    test_input_required_result_elicitation: asking(() => ({ user_name: form("What is your name?") })),
    test_input_required_result_sampling: asking(() => ({ capital_question: sample("What is the capital of France?") })),
    test_input_required_result_list_roots: asking(() => ({ client_roots: ROOTS })),
    test_input_required_result_request_state: asking(
      () => ({ confirm: form("Confirm", { ok: { type: "boolean" } }) }),
      "s",
    ),
    test_input_required_result_tampered_state: asking(() => ({ confirm: form("Confirm") }), "signed"),
    test_input_required_result_multiple_inputs: asking(
      () => ({ user_name: form("What is your name?"), greeting: sample("Generate a greeting"), client_roots: ROOTS }),
      "s",
    ),
    test_input_required_result_capabilities: asking((_params, { capabilities }) => ({
      ...(capabilities.sampling && { greeting: sample("Hello?") }),
      ...(capabilities.elicitation && { user_name: form("Name?") }),
    })),
    test_input_required_result_multi_round: ({ requestState }) => {
      if (requestState === "step2") return text("Both steps are done.");
      const step = requestState === "step1" ? "step2" : "step1";
      return { resultType: "input_required", inputRequests: { [step]: form(step) }, requestState: step };
    },
  };
  const tasks = era === "modern" ? taskFixture(form) : undefined;
  const region = { type: "string", "x-mcp-header": "Region" };
  const schemas: Record<string, object> = {
    test_sampling: takes("prompt"),
    test_elicitation: takes("message"),
    json_schema_2020_12_tool: DRAFT_2020_12,
    test_custom_headers: { type: "object", properties: { region }, required: ["region"] },
  };
  Object.assign(runs, tasks?.runs, {
    test_custom_headers: () => text("Routed."),
    json_schema_2020_12_tool: () => text("Valid."),
  });
  const described = (name: string) => ({ name, description: `The ${name} fixture.` });
  return {
    capabilities: tasks?.capabilities,
    tools: Object.fromEntries(
      Object.entries(runs).map(([name, run]) => [name, { run, inputSchema: schemas[name] ?? { type: "object" } }]),
    ),
    methods: {
      ...tasks?.methods,
      "completion/complete": () => ({ completion: { values: ["paris", "park", "party"] } }),
      "prompts/list": () => ({ prompts: Object.keys(PROMPTS).map(described) }),
      "prompts/get": ({ name, arguments: args, inputResponses }) =>
        name === "test_input_required_result_prompt" && !inputResponses
          ? { resultType: "input_required", inputRequests: { user_context: form("What context?") } }
          : { messages: PROMPTS[name]!(args).map((content) => ({ role: "user", content })) },
      "resources/list": () => ({ resources: Object.keys(RESOURCES).map((uri) => ({ uri, ...described(uri) })) }),
      "resources/templates/list": () => ({
        resourceTemplates: [{ uriTemplate: "test://template/{id}/data", ...described("data") }],
      }),
      "resources/read": ({ uri }) => {
        const id = /^test:\/\/template\/(\w+)\/data$/.exec(uri)?.[1];
        const found = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : RESOURCES[uri];
        if (!found) throw new RpcError(era === "modern" ? -32602 : -32002, "Resource not found", { uri });
        return { contents: [{ uri, ...found }] };
      },
    },
  };
}
