import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorCode, Problem } from "../model/problem.ts";

const MOST_HELD_CHARACTERS = 256 * 1024;
const ABANDONED_AFTER_MS = 5 * 60_000;

function cannotWrite(cause: unknown): never {
  throw new Problem(
    "unavailable",
    `The export could not be written to the temporary folder (${errorCode(cause)}).`,
    {
      fix: "Make room there, set TMPDIR to another folder, or narrow the filters.",
      cause,
    },
  );
}

/** It has no name, so its space comes back however the process ends. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `leafwatch-export-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  await unlink(path);
  return file;
}

function readBack(file: FileHandle | null, tail: string): AsyncIterable<string> {
  const stream = file?.createReadStream({ start: 0, encoding: "utf8" });
  // Nobody reads or cancels the answer to a HEAD request.
  const abandon = stream && setTimeout(() => stream.destroy(), ABANDONED_AFTER_MS).unref();
  stream?.once("close", () => clearTimeout(abandon));
  return (async function* () {
    for await (const chunk of stream ?? []) {
      abandon?.refresh();
      yield chunk;
    }
    yield tail;
  })();
}

/**
 * Takes in all of the text before giving any back, on disk if it is long. So a slow reader holds no
 * transaction open, and a failure is an error in place of half a file.
 */
export async function spool(chunks: AsyncIterable<string>): Promise<AsyncIterable<string>> {
  let file: FileHandle | null = null;
  let held = "";
  try {
    for await (const chunk of chunks) {
      held += chunk;
      if (held.length <= MOST_HELD_CHARACTERS) continue;
      file ??= await openNameless().catch(cannotWrite);
      await file.appendFile(held).catch(cannotWrite);
      held = "";
    }
  } catch (error) {
    await file?.close();
    throw error;
  }
  return readBack(file, held);
}
