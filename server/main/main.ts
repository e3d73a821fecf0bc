import { describeError } from "../platform/model/problem.ts";
import { storeProblem } from "../platform/store/failures.ts";
import { note } from "../platform/terminal/terminal.ts";
import { program } from "./program.ts";

// A reader that has left, such as `head` or a closed terminal, must not cut a clean-up short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  note(`leafwatch: ${describeError(storeProblem(error) ?? error)}`);
  process.exitCode = 1;
}
