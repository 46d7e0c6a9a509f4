import { createHash, randomInt } from "node:crypto";

const given = process.env.FAULTS_SEED;
if (given !== undefined && !/^\d{1,9}$/.test(given))
  throw new Error("FAULTS_SEED must be a whole number of up to 9 digits.");

/** It fixes every choice that a test makes. How the processes are scheduled still varies. */
export const SEED = given === undefined ? randomInt(1e9) : Number(given);
console.log(`To make the same choices again, set FAULTS_SEED=${SEED}`);

export type Dice = ReturnType<typeof dice>;

/** Each name has a sequence of its own, so concurrent users of the seed do not disturb each other. */
export function dice(name: string, seed = SEED) {
  let throws = 0;
  const below = (bound: number) =>
    createHash("sha256").update(`${seed} ${name} ${throws++}`).digest().readUInt32BE() % bound;
  return {
    below,
    oneIn: (odds: number) => below(odds) === 0,
    pick: <T>(choices: readonly T[]) => choices[below(choices.length)]!,
  };
}
