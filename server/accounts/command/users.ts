import { randomBytes } from "node:crypto";
import { type Command, Option } from "commander";
import type { Call, Features } from "../../platform/feature.ts";
import { formatAge } from "../../platform/format/times.ts";
import { validate } from "../../platform/http/input.ts";
import { ROLES, type Role } from "../../platform/model/access.ts";
import { EVERYTHING } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import { ask, readPassword } from "../../platform/terminal/prompt.ts";
import { type Column, formatTable, note, print } from "../../platform/terminal/terminal.ts";
import { withKnownStore, withStore } from "../../platform/terminal/with-store.ts";
import { formatWaysIn } from "../format.ts";
import { newUserInput, type User, userChangeInput } from "../model.ts";
import { listUsers } from "../store/users.ts";
import { listOwnTokens } from "../tokens.ts";
import { addUser, changeUser, removeUser } from "../users.ts";

export interface UserOptions {
  role?: Role;
  name?: string;
  passwordStdin?: boolean;
  oidcOnly?: boolean;
  disable?: boolean;
  enable?: boolean;
}

export interface ListOptions {
  format: "table" | "json";
}

async function findUser(call: Call, email: string): Promise<User | undefined> {
  return (await listUsers(call.store.db, EVERYTHING)).items.find(
    (user) => user.email === email.trim().toLowerCase(),
  );
}

export async function chooseUser(call: Call, email: string): Promise<User> {
  const user = await findUser(call, email);
  if (user) return user;
  throw new Problem("not-found", "No user has that address.", { fix: "See `leafwatch users list`." });
}

/** Undefined if the options say nothing of it. */
async function givenPassword({ passwordStdin, oidcOnly }: UserOptions): Promise<string | null | undefined> {
  if (!passwordStdin) return oidcOnly ? null : undefined;
  const password = await readPassword();
  if (!process.stdin.isTTY || (await ask("Again: ", { hidden: true })) === password) return password;
  throw new Problem("invalid", "The two passwords differ.", { fix: "Nothing was changed." });
}

/** A password that was made here is the command's result. */
async function withPassword(
  options: UserOptions,
  use: (password: string | null) => Promise<string>,
): Promise<void> {
  const given = await givenPassword(options);
  const made = randomBytes(12).toString("hex");
  const done = await use(given === undefined ? made : given);
  if (given !== undefined) return print(done);
  note(`${done} The password, shown this once:`);
  print(made);
}

function usersAdd(features: Features, email: string, options: UserOptions): Promise<void> {
  return withPassword(options, async (password) => {
    const wanted = validate(
      newUserInput,
      { email, name: options.name, role: options.role, password },
      "The user",
    );
    const user = await withStore(features, (call) => addUser(call, wanted));
    return `Added ${user.email} as ${user.role}.`;
  });
}

function usersResetAdmin(features: Features, email: string, options: UserOptions): Promise<void> {
  return withPassword(options, (password) => {
    const wanted = validate(newUserInput, { email, role: "admin", password }, "The user");
    return withKnownStore(features, async (call) => {
      const known = await findUser(call, email);
      if (!known) return `Added ${(await addUser(call, wanted)).email} as admin.`;
      await changeUser(call, known.id, { role: "admin", isDisabled: false, password });
      if ((await listOwnTokens(call, EVERYTHING)).items.some(({ userId }) => userId === known.id))
        note("Their API tokens still work. See `leafwatch tokens list`.");
      return `${known.email} is an admin with a new password, and is signed out everywhere.`;
    });
  });
}

async function usersChange(features: Features, email: string, options: UserOptions): Promise<void> {
  const { role, name, disable, enable } = options;
  const wanted = { role, name, isDisabled: enable ? false : disable, password: await givenPassword(options) };
  if (Object.values(wanted).every((value) => value === undefined))
    throw new Problem("invalid", "No change was given.", { fix: "See `leafwatch users change --help`." });
  const change = validate(userChangeInput, wanted, "The change");
  const user = await withKnownStore(features, async (call) =>
    changeUser(call, (await chooseUser(call, email)).id, change),
  );
  print(formatTable(COLUMNS, [user]));
}

function usersRemove(features: Features, email: string): Promise<void> {
  return withKnownStore(features, async (call) => {
    const user = await chooseUser(call, email);
    await removeUser(call, user.id);
    print(`Removed ${user.email}, with their sessions and tokens.`);
  });
}

const COLUMNS: Column<User>[] = [
  { title: "EMAIL", align: "left", cell: ({ email }) => email },
  { title: "NAME", align: "left", cell: ({ name }) => name },
  { title: "ROLE", align: "left", cell: ({ role, isDisabled }) => (isDisabled ? `${role}, disabled` : role) },
  { title: "SIGNS IN WITH", align: "left", cell: formatWaysIn },
  {
    title: "LAST SIGN-IN",
    align: "left",
    cell: ({ lastSignInAt }) => (lastSignInAt ? formatAge(lastSignInAt, Date.now()) : "never"),
  },
];

async function usersList(features: Features, { format }: ListOptions): Promise<void> {
  const { items: users } = await withStore(features, ({ store }) => listUsers(store.db, EVERYTHING));
  if (format === "json") print(JSON.stringify({ users }, null, 2));
  else if (users.length > 0) print(formatTable(COLUMNS, users));
  else print("There are no accounts. Add the first with `leafwatch users add EMAIL --role admin`.");
}

export const roleOption = (meaning: string): Option => new Option("--role <role>", meaning).choices(ROLES);
const passwordOption = (): Option =>
  new Option("--password-stdin", "read the password from standard input, or ask for it on a terminal");

export function userCommands(users: Command, features: Features): void {
  users
    .description("manage who may sign in; the first account turns sign-in on")
    .addHelpText("after", example("leafwatch users add dba@example.com --role admin"));

  users
    .command("add")
    .description("add a user, and print a new password unless one is given")
    .argument("<email>", "what they sign in with")
    .addOption(roleOption("what they may do").default("viewer"))
    .option("--name <name>", "what to call them")
    .addOption(passwordOption())
    .addOption(new Option("--oidc-only", "give them no password").conflicts("passwordStdin"))
    .addHelpText("after", example("leafwatch users add dba@example.com --role admin"))
    .action(async (email: string, options: UserOptions) => usersAdd(features, email, options));

  users
    .command("list")
    .description("show the users")
    .addOption(formatOption(["table", "json"], "how to print them"))
    .addHelpText("after", example("leafwatch users list --format json"))
    .action(async (options: ListOptions) => usersList(features, options));

  users
    .command("change")
    .description("change a user's role, name or password, or disable them")
    .argument("<email>", "whom to change")
    .addOption(roleOption("what they may do"))
    .option("--name <name>", "what to call them")
    .addOption(passwordOption())
    .addOption(new Option("--oidc-only", "remove their password").conflicts("passwordStdin"))
    .option("--disable", "end their sessions, and refuse their sign-ins and tokens")
    .addOption(new Option("--enable", "undo --disable").conflicts("disable"))
    .addHelpText("after", example("leafwatch users change dev@example.com --role operator"))
    .action(async (email: string, options: UserOptions) => usersChange(features, email, options));

  users
    .command("remove")
    .description("remove a user, with their sessions and tokens")
    .argument("<email>", "whom to remove")
    .addHelpText("after", example("leafwatch users remove dev@example.com"))
    .action(async (email: string) => usersRemove(features, email));

  users
    .command("reset-admin")
    .description("get back in: make this address an enabled admin with a new password")
    .argument("<email>", "an existing user's address, or a new one")
    .addOption(passwordOption())
    .addHelpText("after", example("leafwatch users reset-admin dba@example.com"))
    .action(async (email: string, options: UserOptions) => usersResetAdmin(features, email, options));
}
