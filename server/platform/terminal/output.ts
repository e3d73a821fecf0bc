import { fstatSync, writeFileSync } from "node:fs";
import { note } from "./terminal.ts";

/** A reader that has left, such as `head` or a closed terminal, must not cut a clean-up short. */
function hasReaderLeft({ code }: NodeJS.ErrnoException): boolean {
  return code === "EPIPE" || code === "EIO";
}

/** Makes the command fail, once it has cleaned up, if some of its output was lost. */
export function guardOutput(): void {
  const { stdout, stderr } = process;
  const isFile = fstatSync(stdout.fd).isFile();
  // Node.js takes a write of which only a part fitted on the disk for a success.
  if (isFile) {
    stdout._write = (chunk: Buffer, _encoding, done): void => {
      try {
        writeFileSync(stdout.fd, chunk);
      } catch (error) {
        done(error as Error);
        return;
      }
      done();
    };
  }
  let isIncomplete = false;
  stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (isIncomplete || (!isFile && hasReaderLeft(error))) return;
    isIncomplete = true;
    note(
      `leafwatch: The output is incomplete (${error.message}). Do not use it. Write it to a disk with room.`,
    );
  });
  stderr.on("error", (error: NodeJS.ErrnoException) => {
    if (!hasReaderLeft(error)) throw error;
  });
  process.on("exit", (code) => {
    if (isIncomplete && code === 0) process.exitCode = 1;
  });
}
