import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BUILT, failure, runCommand } from "../../../test/command.ts";

test("a command fails if only a part of its output fits in the file", async () => {
  const folder = mkdtempSync(join(tmpdir(), "leafwatch-output-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "setup.sql");
  function write(blocks) {
    const script = `ulimit -f ${blocks}; exec "$0" "$1" setup-script > "$2"`;
    const { status, stderr } = spawnSync("sh", ["-c", script, process.execPath, BUILT, file]);
    return { code: status, stderr: String(stderr), written: readFileSync(file, "utf8") };
  }
  const { stdout } = await runCommand(["setup-script"]);
  expect(write(1000)).toMatchObject({ code: 0, written: stdout });
  expect(write(1)).toMatchObject(failure("The output is incomplete (EFBIG"));
});
