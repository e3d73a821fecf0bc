import { note } from "./terminal.ts";

export const INTERRUPTED_EXIT_CODE = 130;
/** Through `npm run`, one Ctrl-C arrives twice. Only a signal this long after the first forces an exit. */
const IMPATIENCE_MS = 10_000;

/** Aborts on Ctrl-C, SIGTERM or a closed terminal, and leaves it to the caller to clean up and return. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | null = null;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      firstAt ??= Date.now();
      controller.abort();
      if (Date.now() - firstAt < IMPATIENCE_MS) return;
      note("Leaving without waiting. The next start will clean up.");
      process.exit(INTERRUPTED_EXIT_CODE);
    });
  }
  return controller.signal;
}
