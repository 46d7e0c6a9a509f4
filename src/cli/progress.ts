const QUIET_MS = 1000;

/** Reports a build's steps on standard error: none while it is quick, and at most one a second after that. */
export function progressReporter(): (step: string) => void {
  let last = performance.now();
  return (step) => {
    if (performance.now() - last < QUIET_MS) return;
    last = performance.now();
    console.error(`${step}…`);
  };
}
