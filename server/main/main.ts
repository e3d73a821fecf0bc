import { describeError } from "../platform/model/problem.ts";
import { storeProblem } from "../platform/store/failures.ts";
import { guardOutput } from "../platform/terminal/output.ts";
import { note } from "../platform/terminal/terminal.ts";
import { program } from "./program.ts";

guardOutput();

try {
  await program.parseAsync();
} catch (error) {
  note(`leafwatch: ${describeError(storeProblem(error) ?? error)}`);
  process.exitCode = 1;
}
