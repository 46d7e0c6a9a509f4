const QUIET_MS = 1000;

/** Runs a build, and reports its steps on standard error: none while it is quick, and at most one a second after. */
export async function withProgress<Result>(build: (begin: (step: string) => void) => Promise<Result>): Promise<Result> {
  let lastShown = performance.now();
  let unshown: string | undefined;
  const show = (): void => {
    if (unshown === undefined || performance.now() - lastShown < QUIET_MS) return;
    console.error(`${unshown}…`);
    [unshown, lastShown] = [undefined, performance.now()];
  };
  // The timer covers a slow download. Compiling never yields to it, so each new step looks at the clock too.
  const timer = setInterval(show, QUIET_MS / 4);
  try {
    return await build((step) => {
      unshown = step;
      show();
    });
  } finally {
    clearInterval(timer);
  }
}
