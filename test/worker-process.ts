import { expect, onTestFinished } from "vitest";
import { startCommand } from "./command.ts";
import { PATIENTLY } from "./leafwatch.ts";

export const SHARED_KEY = "a key that the test and its workers share";

/** A real `leafwatch worker` on the store of a backend that was opened with `SHARED_KEY`, for the length of a test. */
export async function startWorkerProcess(leafwatch, env = {}) {
  const { child, output, exited } = startCommand(["worker"], {
    LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
    LEAFWATCH_SECRET_KEY: SHARED_KEY,
    ...env,
  });
  const kill = () => child.kill("SIGKILL") && exited;
  onTestFinished(async () => void (await kill()));
  await expect.poll(() => output.stdout !== "" || child.exitCode !== null, PATIENTLY).toBe(true);
  expect(output.stdout, output.stderr).toContain("ready");
  return {
    output,
    freeze: () => child.kill("SIGSTOP"),
    wake: () => child.kill("SIGCONT"),
    /** It finishes what it has in hand first. */
    stop: () => child.kill("SIGTERM") && exited,
  };
}

/** Settings under which a process's `Date` is wrong by this much. */
export function wrongClock(shiftMs) {
  const script = `const Real = Date;
    globalThis.Date = class extends Real {
      constructor(...given) { super(...(given.length > 0 ? given : [Real.now() + ${shiftMs}])); }
      static now() { return Real.now() + ${shiftMs}; }
      static [Symbol.hasInstance](value) { return value instanceof Real; }
    };`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(script)}` };
}
