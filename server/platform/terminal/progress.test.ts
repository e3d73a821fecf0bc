import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { bloatedDatabase } from "../../../test/operations.ts";
import { startServer } from "../../../test/postgres.ts";
import { withProgress } from "./terminal.ts";

const ERASE = "\r\u001b[K";
/** Node.js cannot open a pseudo-terminal, and the commands ask only this. */
const AS_TERMINAL = "--import=data:text/javascript,process.stderr.isTTY=true";

test("each slow command says what it does on a terminal, wipes that, and keeps it out of its result", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  const secretKey = "the key of this installation";
  const leafwatch = await openLeafwatch(server, { secretKey });
  onTestFinished(leafwatch.close);
  const dataDir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  onTestFinished(() => rm(dataDir, { recursive: true }));
  const { url, connection } = await bloatedDatabase(server);
  await leafwatch.add(connection, { name: "Shop", paused: false });
  const env = {
    NODE_OPTIONS: AS_TERMINAL,
    LEAFWATCH_DATA_DIR: dataDir,
    LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
    LEAFWATCH_SECRET_KEY: secretKey,
  };
  async function shows(args, ...lines) {
    const { stdout, stderr } = await runCommand(args, env);
    const shown = stderr.split(ERASE);
    expect(shown).toEqual(expect.arrayContaining(lines.map((line) => expect.stringMatching(line))));
    expect(shown.at(-1)).toBe("");
    expect(stdout).toMatch(/^[^\r]+$/);
  }

  await Promise.all([
    shows(["scan", url], "^Connecting to", "^Listing the indexes", "^1 of 2, reading public.t_k"),
    shows(["rebuild", url, "--index", "t_k"], "^Measuring the index"),
    shows(["snapshot"], "^Shop: "),
    shows(["check"], "^Reading the verdicts"),
  ]);
  await shows(["servers", "remove", "Shop", "--yes"], "^Removing Shop");
});

test("a wait counts its seconds, and stops counting when the work fails", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
  const { isTTY } = process.stderr;
  process.stderr.isTTY = true;
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => {
    write.mockRestore();
    process.stderr.isTTY = isTTY;
    vi.useRealTimers();
  });
  let fail;
  const waiting = withProgress("Waiting", new Promise((_, reject) => (fail = reject)));
  vi.advanceTimersByTime(2000);
  fail(new Error("refused"));
  await expect(waiting).rejects.toThrow("refused");
  vi.advanceTimersByTime(2000);
  expect(write.mock.calls.map(([text]) => text.replace(ERASE, ""))).toEqual([
    "Waiting",
    "Waiting (1 s)",
    "Waiting (2 s)",
    "",
  ]);
});
