import { expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";

// A copy of its own, since test files share their modules.
const { program } = await import("../../main/program.ts?repeated-options");

const withDescendants = (command) => [command, ...command.commands.flatMap(withDescendants)];
const commands = withDescendants(program);
for (const command of commands) command.exitOverride().configureOutput({ writeErr() {} });

/** Each option is tried with every pair of these, and of its own choices, that it accepts. */
const VALUES = [
  ...["a", "b", "2", "5", "10", "2000", "30000", "40000", "2999-01-01T00:00:00Z", "2999-01-02T00:00:00Z"],
  ...["bloatPercent=30", "bloatPercent=40", "bloatBytes=1MB"],
  ...["maxLagBytes=1MB", "maxLagBytes=none", "ignoredStandbys=a", "ignoredStandbys=b"],
];

/** The option's value after these uses of it, or the error. */
function parse(command, option, texts) {
  command.setOptionValueWithSource(option.attributeName(), option.defaultValue, "default");
  try {
    command.parseOptions(texts.flatMap((text) => [option.long, text]));
    return { value: command.getOptionValue(option.attributeName()) };
  } catch (error) {
    return { error: error.message };
  }
}

test("every option of every command keeps both of two values, or refuses the second", () => {
  const collecting = new Set();
  const options = commands.flatMap((command) =>
    command.options.filter((one) => one.required || one.optional).map((option) => [command, option]),
  );
  expect(options.length).toBeGreaterThan(60);
  for (const [command, option] of options) {
    const name = `${command.name()} ${option.long}`;
    const read = (...texts) => parse(command, option, texts);
    const offered = new Set([...(option.argChoices ?? option.description.split(", ")), ...VALUES]);
    const accepted = [...offered].filter((text) => !read(text).error).slice(0, 4);
    expect(accepted.length, `${name} needs two entries in VALUES`).toBeGreaterThan(1);
    for (const first of accepted) {
      expect(read(first, first).error, name).toBeUndefined();
      for (const second of accepted.filter((text) => text !== first)) {
        const { value, error } = read(first, second);
        if (error) {
          expect(error, name).toContain("would replace");
          continue;
        }
        const [one, other] = [read(first).value, read(second).value];
        expect(value, name).toEqual(Array.isArray(one) ? [...one, ...other] : { ...other, ...one });
        expect(value, name).not.toEqual(one);
        collecting.add(name);
      }
    }
    if (option.description.includes("can be repeated")) expect(collecting).toContain(name);
  }
});

test("two indexes are refused before a VACUUM connects, and `check` exits as unknown", async () => {
  const connection = `host=${import.meta.dirname}`;
  expect(await runCommand(["vacuum", connection, "--index", "a", "--index=b", "--yes"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--index.*'b'.*would replace/),
  });
  expect((await runCommand(["check", connection, "--format", "json", "--format", "text"])).code).toBe(3);
});
