import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { Problem } from "../model/problem.ts";
import { printable } from "./terminal.ts";

/** Asks on standard error. Ctrl-C and Ctrl-D end the command. */
export function ask(question: string, { hidden = false } = {}): Promise<string> {
  const output = hidden ? new Writable({ write: (_, __, done) => done() }) : process.stderr;
  const lines = createInterface({ input: process.stdin, output, terminal: hidden || process.stderr.isTTY });
  if (hidden) process.stderr.write(printable(question));
  return new Promise((resolve, reject) => {
    let answer: string | null = null;
    lines.on("close", () => {
      if (hidden || answer === null) process.stderr.write("\n");
      if (answer === null) reject(new Problem("invalid", "Nothing was changed."));
      else resolve(answer);
    });
    lines.question(printable(question), (text) => {
      answer = text;
      lines.close();
    });
  });
}

/** For `--password-stdin`. */
export async function readPassword(): Promise<string> {
  const typed = process.stdin.isTTY ? await ask("Password: ", { hidden: true }) : await text(process.stdin);
  const password = typed.replace(/\r?\n$/, "");
  if (password !== "" && !password.includes("\n")) return password;
  throw new Problem("invalid", "--password-stdin: Give the password as one line on standard input.");
}

/** For a command that has `--yes`, and was not given it. */
export async function confirm(warning: string): Promise<void> {
  if (!process.stdin.isTTY) throw new Problem("invalid", warning, { fix: "Add --yes to go ahead." });
  const answer = await ask(`${warning} Go ahead? [y/N] `);
  if (!/^y(es)?$/i.test(answer.trim())) throw new Problem("invalid", "Nothing was changed.");
}
