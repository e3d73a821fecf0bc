import { describeError } from "../model/problem.ts";
import { storeProblem } from "../store/failures.ts";
import { program } from "./program.ts";
import { note } from "./terminal.ts";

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
