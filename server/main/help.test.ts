import { expect, test } from "vitest";

// A copy of its own, since its actions are replaced below and test files share their modules.
const { program } = await import("./program.ts?without-actions");

const withDescendants = (command) => [command, ...command.commands.flatMap(withDescendants)];
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name());

let printed = "";
let reached = null;

for (const command of withDescendants(program)) {
  const write = (text) => {
    printed += text;
  };
  command.exitOverride().configureOutput({ writeOut: write, writeErr: write });
  if (command.commands.length > 0) continue;
  command.action(() => {
    reached = command;
  });
}

function examplesOf(command) {
  printed = "";
  command.outputHelp();
  const [, block = ""] = /^Examples?:\n((?: {2}.*\n?)+)/m.exec(printed) ?? [];
  return block.replaceAll("\\\n", " ").split("\n");
}

/** The arguments that a shell would give to each `leafwatch` in a line. */
function callsIn(line) {
  const calls = [];
  let call = null;
  for (const word of line.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? []) {
    if (word.startsWith("#")) break;
    if (/^(\d?[<>]|[|&;])/.test(word)) call = null;
    else if (call) call.push(word.replace(/(["'])(.*?)\1/g, "$2"));
    else if (word === "leafwatch") {
      call = [];
      calls.push(call);
    }
  }
  return calls;
}

test.each(program.commands.flatMap(withDescendants).map((command) => [nameOf(command), command]))(
  "`%s --help` says what it does, and has an example of it that parses",
  async (_, command) => {
    expect(command.description()).not.toBe("");
    const shown = [];
    for (const args of examplesOf(command).flatMap(callsIn)) {
      reached = null;
      await program.parseAsync(args, { from: "user" });
      shown.push(reached);
    }
    expect(shown.some((one) => withDescendants(command).includes(one))).toBe(true);
  },
);
