// A whole task, such as "find the open order and refund it", is searched one step at a time.

import { isDeterminer, isVerb } from "./grammar.ts";
import { nounsIn } from "./query.ts";

const MOST_STEPS = 4;
const JOINT = /\s*(?:[,;]|\.(?=\s)|\b(?:and|then|after that)\b)(?:\s*\b(?:and|then|also|finally)\b)*\s*/i;
const PRONOUN =
  /\b(?:it|them|him|her|those|(?<=the \w+ )ones?)\b(?= (?:to|in|on|into|from|as|out|up|a|an|the|that|with)\b|$)/i;

/** The steps of a query, each as a query of its own. Most queries have one. */
export function stepsOf(query: string): string[] {
  const steps: string[] = [];
  for (const part of query.split(JOINT).filter(Boolean)) {
    const [first = "", second = ""] = part.toLowerCase().split(/\s+/);
    const previous = steps.at(-1) ?? "";
    const [verb = ""] = previous.toLowerCase().split(/\s+/);
    const opensStep = isVerb(first) || (isDeterminer(second) && !isDeterminer(first));
    // In "create a product and a price", the one verb serves both.
    if (isVerb(verb) && previous !== verb && /^(?:an?|the|its|their)$/.test(first)) steps.push(`${verb} ${part}`);
    else if (steps.length === 0 || (opensStep && (isVerb(verb) || previous.includes(" ")))) steps.push(part);
    else steps[steps.length - 1] = `${previous} and ${part}`;
  }
  return steps.length < 2 ? [query] : withObjects(steps.slice(0, MOST_STEPS));
}

/** Gives "close it" the object of an earlier step, and the "stop" of "stop and remove the job" that of a later one. */
function withObjects(steps: string[]): string[] {
  const objects = steps.map((step) => nounsIn(step).join(" "));
  return steps.map((step, at) => {
    const earlier = objects.slice(0, at).find(Boolean);
    if (earlier && PRONOUN.test(step)) return step.replace(PRONOUN, `the ${earlier}`);
    const shared = objects[at] ? undefined : (objects.slice(at).find(Boolean) ?? earlier);
    return shared ? `${step} the ${shared}` : step;
  });
}
